package paillier

import (
	"crypto/rand"
	"errors"
	"fmt"
	"math/big"

	"filippo.io/bigmod"
	"golang.org/x/sync/errgroup"
)

// PrivateKey decrypts.
type PrivateKey struct {
	public  *PublicKey
	n       *bigmod.Modulus
	factors []*factor
}

// primeCount is the number of equal-sized primes in a modulus. Three decrypt
// about twice as fast as two. From 3,072 bits each has 1,024 bits or more, and
// finding one with elliptic curves costs more than sieving n (Lenstra,
// "Unbelievable security", 2001).
func primeCount(bits int) int {
	if bits >= 3072 {
		return 3
	}
	return 2
}

// GenerateKey makes a key whose modulus has exactly the given number of bits.
func GenerateKey(bits int) (*PrivateKey, error) {
	if err := checkBits(bits); err != nil {
		return nil, err
	}
	primes := make([]*big.Int, primeCount(bits))
	for {
		var group errgroup.Group
		for i := range primes {
			group.Go(func() (err error) {
				primes[i], err = rand.Prime(rand.Reader, (bits+i)/len(primes))
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, fmt.Errorf("drawing a prime: %w", err)
		}
		// The product of three primes now and then falls one bit short.
		if product(primes).BitLen() == bits {
			return newPrivateKey(primes)
		}
	}
}

// NewPrivateKey returns the key with these big-endian primes, as Primes gives them.
func NewPrivateKey(primes [][]byte) (*PrivateKey, error) {
	if len(primes) > primeCount(MaxBits) {
		return nil, errPrimes
	}
	values := make([]*big.Int, len(primes))
	for i, prime := range primes {
		values[i] = new(big.Int).SetBytes(prime)
	}
	return newPrivateKey(values)
}

var errPrimes = errors.New("the Paillier key is not made of distinct primes of equal size")

func newPrivateKey(primes []*big.Int) (*PrivateKey, error) {
	public, err := NewPublicKey(product(primes).Bytes())
	if err != nil {
		return nil, err
	}
	if len(primes) != primeCount(public.Bits()) {
		return nil, errPrimes
	}
	key := &PrivateKey{public: public}
	if key.n, err = bigmod.NewModulus(public.Bytes()); err != nil {
		return nil, err
	}
	for _, p := range primes {
		// Paillier needs gcd(n, φ(n)) = 1.
		gcd := new(big.Int).GCD(nil, nil, public.n, new(big.Int).Sub(p, big.NewInt(1)))
		if p.BitLen() < public.Bits()/len(primes) || gcd.BitLen() != 1 || !p.ProbablyPrime(0) {
			return nil, errPrimes
		}
		f, err := newFactor(p, key)
		if err != nil {
			return nil, err
		}
		key.factors = append(key.factors, f)
	}
	return key, nil
}

func product(values []*big.Int) *big.Int {
	result := big.NewInt(1)
	for _, value := range values {
		result.Mul(result, value)
	}
	return result
}

// Public returns the public half of the key.
func (k *PrivateKey) Public() *PublicKey { return k.public }

// Primes returns the secret factors of n, big-endian.
func (k *PrivateKey) Primes() [][]byte {
	primes := make([][]byte, len(k.factors))
	for i, f := range k.factors {
		primes[i] = f.prime.Bytes()
	}
	return primes
}
