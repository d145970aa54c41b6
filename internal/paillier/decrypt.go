package paillier

import (
	"errors"
	"math/big"
	"slices"

	"filippo.io/bigmod"
)

// Decrypt returns the plaintext of c, between −n/2 and n/2. c may be hostile.
//
// It always works modulo every prime. One would do for a small plaintext, but
// then the answer to an encryption of a large one would give that prime away.
func (k *PrivateKey) Decrypt(c Ciphertext) (*big.Int, error) {
	if err := k.public.check(c); err != nil {
		return nil, err
	}
	sum := bigmod.NewNat().ExpandFor(k.n)
	coprime := uint(1)
	for _, f := range k.factors {
		quotient, ok := f.fermatQuotient(c)
		coprime &= ok
		sum.Add(quotient.ExpandFor(k.n).Mul(f.coefficient, k.n), k.n)
	}
	if coprime == 0 {
		return nil, ErrCiphertext
	}
	m := new(big.Int).SetBytes(sum.Bytes(k.n))
	if !k.public.Holds(m) {
		m.Sub(m, k.public.n)
	}
	return m, nil
}

// factor is one prime p of n, with the constants for decrypting modulo it
// (Paillier 1999, section 7).
type factor struct {
	prime    *big.Int
	exponent []byte          // p − 1
	square   *bigmod.Modulus // p²
	radix    *bigmod.Nat     // 256^digitSize mod p²
	// bigmod cannot divide, but a quotient that is exact and below p can be
	// found by multiplying by 1/p modulo any larger odd number.
	above   *bigmod.Modulus // p + 2
	inverse *bigmod.Nat     // 1/p mod p + 2
	// With k = n/p, the Fermat quotient is −m·k mod p. Times this coefficient,
	// k·(−1/k² mod p), it is m modulo p and zero modulo the other primes.
	coefficient *bigmod.Nat
}

func newFactor(p *big.Int, key *PrivateKey) (*factor, error) {
	k := new(big.Int).Quo(key.public.n, p)
	coefficient := new(big.Int).Mul(k, k)
	if coefficient.ModInverse(coefficient.Neg(coefficient), p) == nil {
		return nil, errPrimes
	}
	coefficient.Mul(coefficient, k)

	one, above := big.NewInt(1), new(big.Int).Add(p, big.NewInt(2))
	f := &factor{prime: p, exponent: new(big.Int).Sub(p, one).Bytes()}
	var errs [3]error
	f.square, errs[0] = bigmod.NewModulusProduct(p.Bytes(), p.Bytes())
	f.above, errs[1] = bigmod.NewModulus(above.Bytes())
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	f.radix, errs[0] = bigmod.NewNat().SetBytes(new(big.Int).Lsh(one, uint(8*f.digitSize())).Bytes(), f.square)
	f.inverse, errs[1] = bigmod.NewNat().SetBytes(new(big.Int).Rsh(above, 1).Bytes(), f.above)
	f.coefficient, errs[2] = bigmod.NewNat().SetBytes(coefficient.Bytes(), key.n)
	return f, errors.Join(errs[:]...)
}

// digitSize is a number of bytes that always makes a number below p².
func (f *factor) digitSize() int { return f.square.Size() - 1 }

// fermatQuotient returns (c^(p−1) mod p² − 1) / p, and 1 unless p divides c.
func (f *factor) fermatQuotient(c Ciphertext) (quotient *bigmod.Nat, ok uint) {
	power := bigmod.NewNat().Exp(f.reduce(c), f.exponent, f.square)
	ok = 1 ^ power.IsZero()
	return bigmod.NewNat().Mod(power.SubOne(f.square), f.above).Mul(f.inverse, f.above), ok
}

// reduce returns c mod p² by Horner's rule, since bigmod's Mod goes bit by bit.
func (f *factor) reduce(c Ciphertext) *bigmod.Nat {
	size := f.digitSize()
	padded := append(make([]byte, size-len(c)%size), c...)
	result, digit := bigmod.NewNat().ExpandFor(f.square), bigmod.NewNat()
	for chunk := range slices.Chunk(padded, size) {
		_, _ = digit.SetBytes(chunk, f.square) // Cannot fail: see digitSize.
		result.Mul(f.radix, f.square).Add(digit, f.square)
	}
	return result
}
