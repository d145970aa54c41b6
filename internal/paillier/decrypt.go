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
	if _, err := k.public.parse(c); err != nil {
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
	exponent []byte        // p − 1
	square   secretModulus // p²
	// bigmod cannot divide, but a quotient that is exact and below p can be
	// found by multiplying by 1/p modulo any larger odd number.
	above   secretModulus // p + 2
	inverse *bigmod.Nat   // 1/p mod p + 2, which is (p + 1)/2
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

	above := new(big.Int).Add(p, big.NewInt(2))
	f := &factor{prime: p, exponent: new(big.Int).Sub(p, big.NewInt(1)).Bytes()}
	var errs [2]error
	f.square, errs[0] = newSecretModulus(new(big.Int).Mul(p, p))
	f.above, errs[1] = newSecretModulus(above)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	f.inverse, errs[0] = bigmod.NewNat().SetBytes(above.Rsh(above, 1).Bytes(), f.above.Modulus)
	f.coefficient, errs[1] = bigmod.NewNat().SetBytes(coefficient.Bytes(), key.n)
	return f, errors.Join(errs[:]...)
}

// fermatQuotient returns (c^(p−1) mod p² − 1) / p, and 1 unless p divides c.
func (f *factor) fermatQuotient(c Ciphertext) (quotient *bigmod.Nat, ok uint) {
	square := f.square.Modulus
	power := bigmod.NewNat().Exp(f.square.reduce(c), f.exponent, square)
	ok = 1 ^ power.IsZero()
	return f.above.reduce(power.SubOne(square).Bytes(square)).Mul(f.inverse, f.above.Modulus), ok
}

// secretModulus adds a quick reduction to bigmod's modulus, whose own goes bit by bit.
type secretModulus struct {
	*bigmod.Modulus
	radix *bigmod.Nat // the largest power of 256 below the modulus
}

func newSecretModulus(odd *big.Int) (secretModulus, error) {
	m, err := bigmod.NewModulus(odd.Bytes())
	if err != nil {
		return secretModulus{}, err
	}
	radix, err := bigmod.NewNat().SetBytes(append([]byte{1}, make([]byte, m.Size()-1)...), m)
	return secretModulus{m, radix}, err
}

// reduce takes a big-endian number of any size modulo m, by Horner's rule.
func (m secretModulus) reduce(number []byte) *bigmod.Nat {
	size := m.Size() - 1
	padded := append(make([]byte, size-len(number)%size), number...)
	result, digit := bigmod.NewNat().ExpandFor(m.Modulus), bigmod.NewNat()
	for chunk := range slices.Chunk(padded, size) {
		_, _ = digit.SetBytes(chunk, m.Modulus) // Cannot fail: a digit is below the radix.
		result.Mul(m.radix, m.Modulus).Add(digit, m.Modulus)
	}
	return result
}
