package vertical

import (
	"crypto/hpke"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/fedauction/fedauction/internal/paillier"
)

const (
	keyBits     = 2048
	keysVersion = 1
	secretSize  = 32
	maxKeyText  = 16 << 10
)

// Keys are the key holder's secrets, made once for a job.
type Keys struct {
	paillier *paillier.PrivateKey
	kem      hpke.PrivateKey
	state    []byte // seals the carried state
}

// PublicKeys are what members encrypt to. They must come from the operator: the
// owner could read everything if it could swap them.
type PublicKeys struct {
	paillier *paillier.PublicKey
	kem      hpke.PublicKey
}

// GenerateKeys makes a 2,048-bit Paillier key, an ML-KEM-768 with X25519 key, and
// a key for the carried state.
func GenerateKeys() (*Keys, error) { return generateKeys(keyBits) }

func generateKeys(bits int) (*Keys, error) {
	private, paillierErr := paillier.GenerateKey(bits)
	kem, kemErr := hpke.MLKEM768X25519().GenerateKey()
	if err := errors.Join(paillierErr, kemErr); err != nil {
		return nil, fmt.Errorf("making the key holder's keys: %w", err)
	}
	return &Keys{private, kem, newSecret()}, nil
}

func newSecret() []byte {
	secret := make([]byte, secretSize)
	rand.Read(secret)
	return secret
}

// Public returns the keys that members need.
func (k *Keys) Public() *PublicKeys { return &PublicKeys{k.paillier.Public(), k.kem.PublicKey()} }

// storedKeys is the stored form of both kinds of keys.
type storedKeys struct {
	Version int      `json:"version"`
	KEM     []byte   `json:"kem"`
	Modulus []byte   `json:"modulus,omitempty"`
	Primes  [][]byte `json:"primes,omitempty"`
	State   []byte   `json:"state,omitempty"`
}

// Marshal returns the secret keys as one line of JSON, for ParseKeys.
func (k *Keys) Marshal() ([]byte, error) {
	kem, err := k.kem.Bytes()
	if err != nil {
		return nil, fmt.Errorf("writing the key holder's keys: %w", err)
	}
	return json.Marshal(storedKeys{Version: keysVersion, KEM: kem, Primes: k.paillier.Primes(), State: k.state})
}

// Marshal returns the public keys as one line of JSON, for ParsePublicKeys.
func (k *PublicKeys) Marshal() ([]byte, error) {
	return json.Marshal(storedKeys{Version: keysVersion, KEM: k.kem.Bytes(), Modulus: k.paillier.Bytes()})
}

// ParseKeys reads what Keys.Marshal wrote.
func ParseKeys(text []byte) (*Keys, error) {
	stored, err := parseStoredKeys(text)
	if err != nil {
		return nil, err
	}
	if len(stored.State) != secretSize {
		return nil, errors.New("these are not the key holder's secret keys")
	}
	private, paillierErr := paillier.NewPrivateKey(stored.Primes)
	kem, kemErr := hpke.MLKEM768X25519().NewPrivateKey(stored.KEM)
	if err := errors.Join(paillierErr, kemErr); err != nil {
		return nil, fmt.Errorf("reading the key holder's keys: %w", err)
	}
	if err := checkKeySize(private.Public()); err != nil {
		return nil, err
	}
	return &Keys{private, kem, stored.State}, nil
}

// ParsePublicKeys reads what PublicKeys.Marshal wrote. The text may be hostile.
func ParsePublicKeys(text []byte) (*PublicKeys, error) {
	stored, err := parseStoredKeys(text)
	if err != nil {
		return nil, err
	}
	public, paillierErr := paillier.NewPublicKey(stored.Modulus)
	kem, kemErr := hpke.MLKEM768X25519().NewPublicKey(stored.KEM)
	if err := errors.Join(paillierErr, kemErr); err != nil {
		return nil, fmt.Errorf("reading the key holder's public keys: %w", err)
	}
	if err := checkKeySize(public); err != nil {
		return nil, err
	}
	return &PublicKeys{public, kem}, nil
}

func parseStoredKeys(text []byte) (storedKeys, error) {
	var stored storedKeys
	if len(text) > maxKeyText || json.Unmarshal(text, &stored) != nil {
		return stored, errors.New("the key holder's keys are damaged") // JSON's own error may quote a secret.
	}
	if stored.Version != keysVersion {
		return stored, fmt.Errorf("the key holder's keys have version %d, but this release reads %d", stored.Version, keysVersion)
	}
	return stored, nil
}

func checkKeySize(key *paillier.PublicKey) error {
	if key.Bits() < keyBits {
		return fmt.Errorf("the key holder's Paillier key has %d bits, but needs at least %d", key.Bits(), keyBits)
	}
	return nil
}
