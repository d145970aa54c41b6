package market

import (
	"cmp"
	"crypto/ecdh"
	"crypto/hpke"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/fedauction/fedauction/internal/paillier"
)

// MinKeyBits is the size of the smallest Paillier modulus that is made or accepted.
const MinKeyBits = 2048

// The outer envelope is all that the public sees, and bids outlive their jobs in
// Git, so it is post-quantum. The inner one only keeps the scorer out.
func outerKEM() hpke.KEM { return hpke.MLKEM768X25519() }
func innerKEM() hpke.KEM { return hpke.DHKEM(ecdh.X25519()) }

// Key is the auction's private key. It is safe for concurrent use, as is all that it hands out.
type Key struct {
	public       *PublicKey
	paillier     *paillier.PrivateKey
	outer, inner hpke.PrivateKey
}

// PublicKey is what a bidder seals to.
type PublicKey struct {
	paillier     *paillier.PublicKey
	outer, inner hpke.PublicKey
	id           [sha256.Size]byte
}

// GenerateKey makes a key whose Paillier modulus has 2,048 to 4,096 bits.
func GenerateKey(bits int) (*Key, error) {
	if err := checkKeyBits(bits); err != nil {
		return nil, err
	}
	return generateKey(bits)
}

func checkKeyBits(bits int) error {
	if !within(bits, MinKeyBits, paillier.MaxBits) {
		return fmt.Errorf("an auction key must have %d to %d bits, not %d", MinKeyBits, paillier.MaxBits, bits)
	}
	return nil
}

func generateKey(bits int) (*Key, error) {
	private, paillierErr := paillier.GenerateKey(bits)
	outer, outerErr := outerKEM().GenerateKey()
	inner, innerErr := innerKEM().GenerateKey()
	if err := errors.Join(paillierErr, outerErr, innerErr); err != nil {
		return nil, fmt.Errorf("making the auction key: %w", err)
	}
	return newKey(private, outer, inner), nil
}

func newKey(private *paillier.PrivateKey, outer, inner hpke.PrivateKey) *Key {
	public := newPublicKey(private.Public(), outer.PublicKey(), inner.PublicKey())
	return &Key{public: public, paillier: private, outer: outer, inner: inner}
}

func newPublicKey(public *paillier.PublicKey, outer, inner hpke.PublicKey) *PublicKey {
	k := &PublicKey{paillier: public, outer: outer, inner: inner}
	k.id = sha256.Sum256([]byte(k.text()))
	return k
}

// Public returns the part of the key that is published to bidders.
func (k *Key) Public() *PublicKey { return k.public }

// Scorer returns the role that removes outer envelopes.
func (k *Key) Scorer() *Scorer { return &Scorer{public: k.public, outer: k.outer} }

// Holder returns the role that decrypts scores and opens inner envelopes.
func (k *Key) Holder() *KeyHolder {
	return &KeyHolder{keyID: k.public.id, paillier: k.paillier, inner: k.inner}
}

// MarshalText returns the whole secret key as one line.
func (k *Key) MarshalText() ([]byte, error) {
	outer, outerErr := k.outer.Bytes()
	inner, innerErr := k.inner.Bytes()
	if err := errors.Join(outerErr, innerErr); err != nil {
		return nil, fmt.Errorf("writing the auction key: %w", err)
	}
	return []byte(privateKeyText.encode(outer, inner, joinFields(k.paillier.Primes()...))), nil
}

// ParseKey reads what Key.MarshalText wrote.
func ParseKey(text []byte) (*Key, error) {
	fields, err := keyFields(privateKeyText, text)
	if err != nil {
		return nil, err
	}
	outer, outerErr := outerKEM().NewPrivateKey(fields[0])
	inner, innerErr := innerKEM().NewPrivateKey(fields[1])
	primes, primesErr := splitFields(fields[2])
	private, paillierErr := paillier.NewPrivateKey(primes)
	if err := cmp.Or(outerErr, innerErr, primesErr, paillierErr); err != nil {
		return nil, fmt.Errorf("reading the auction key: %w", err)
	}
	if err := checkKeyBits(private.Public().Bits()); err != nil {
		return nil, err
	}
	return newKey(private, outer, inner), nil
}

// MarshalText returns the public key as one line.
func (k *PublicKey) MarshalText() ([]byte, error) { return []byte(k.text()), nil }

func (k *PublicKey) text() string {
	return publicKeyText.encode(k.outer.Bytes(), k.inner.Bytes(), k.paillier.Bytes())
}

// Fingerprint returns "sha256:" and the hash of the key's text, for people to compare.
func (k *PublicKey) Fingerprint() string { return "sha256:" + hex.EncodeToString(k.id[:]) }

// ParsePublicKey reads what PublicKey.MarshalText wrote. The text may be hostile.
func ParsePublicKey(text []byte) (*PublicKey, error) {
	fields, err := keyFields(publicKeyText, text)
	if err != nil {
		return nil, err
	}
	outer, outerErr := outerKEM().NewPublicKey(fields[0])
	inner, innerErr := innerKEM().NewPublicKey(fields[1])
	public, paillierErr := paillier.NewPublicKey(fields[2])
	if err := cmp.Or(outerErr, innerErr, paillierErr); err != nil {
		return nil, fmt.Errorf("reading the auction key: %w", err)
	}
	if err := checkKeyBits(public.Bits()); err != nil {
		return nil, err
	}
	return newPublicKey(public, outer, inner), nil
}

// keyFields returns the outer, inner and Paillier parts of a key.
func keyFields(kind textKind, text []byte) ([][]byte, error) {
	fields, err := kind.decode(string(text))
	if err == nil && len(fields) != 3 {
		err = errDamaged
	}
	if err != nil {
		return nil, fmt.Errorf("reading the auction key: %w", err)
	}
	return fields, nil
}
