package paillier

import (
	"crypto/rand"
	"errors"
	"math/big"
	"slices"
)

// maxWindow is the widest digit of the exponent. Past it, reading a whole row
// of the table costs more than the multiplications that it saves.
const maxWindow = 6

// Encrypter encrypts under one key with a table of powers, by the method of
// Damgård, Jurik and Nielsen ("A generalization of Paillier's public-key system
// with applications to electronic voting", 2010): the usual rⁿ becomes (hⁿ)^a
// for a fixed random h and a fresh secret exponent a.
type Encrypter struct {
	key    *PublicKey
	window int        // bits in a digit of a
	rows   [][]uint64 // entry d of row i is (hⁿ)^(d·2^(window·i)), in Montgomery form
}

// NewEncrypter builds the table that is quickest for about count encryptions.
// It works for any number. The largest table takes 5.3 MiB at 2,048 bits and
// 16 MiB at 3,072.
func (k *PublicKey) NewEncrypter(count int) *Encrypter {
	// h is drawn here and not read from the key, so a key cannot plant a weak one.
	// It need not be secret. As a square it has no Jacobi symbol to betray a's parity.
	h := new(big.Int).SetBytes(randomBytes(k.size))
	h.Mul(h, h).Mod(h, k.n)
	return k.newEncrypter(h, bestWindow(count))
}

// bestWindow minimises the multiplications per bit of the exponent: a row costs
// one for each entry, and then one for each encryption.
func bestWindow(count int) int {
	cost := func(window int) float64 { return (float64(int(1)<<window) + float64(count)) / float64(window) }
	window := 1
	for window < maxWindow && cost(window+1) <= cost(window) {
		window++
	}
	return window
}

// exponentBits is the size of a. If h^a could be told from a uniform power of h,
// n − φ(n) could be read from hⁿ = h^(n − φ(n)), which factors n (Håstad, Schrift
// and Shamir 1993). The argument needs a to be as long as n − φ(n): half of n
// with two primes, and two thirds with three.
func exponentBits(bits int) int {
	return bits - bits/primeCount(bits) + 2
}

func (k *PublicKey) newEncrypter(h *big.Int, window int) *Encrypter {
	ring := k.ring()
	e := &Encrypter{
		key:    k,
		window: window,
		rows:   make([][]uint64, (exponentBits(k.Bits())+window-1)/window),
	}
	base := ring.enter(new(big.Int).Exp(h, k.n, k.square))
	for i := range e.rows {
		row := append(make([]uint64, 0, len(base)<<window), k.r...)
		power := slices.Clone(base)
		for range 1<<window - 1 {
			row = append(row, power...)
			ring.mul(power, power, base)
		}
		e.rows[i], base = row, power
	}
	return e
}

// Encrypt returns a fresh encryption of m, which the key must hold.
func (e *Encrypter) Encrypt(m *big.Int) (Ciphertext, error) {
	return e.encrypt(m, randomBytes(len(e.rows)))
}

// encrypt takes a as one digit in the low bits of each byte, least significant first.
func (e *Encrypter) encrypt(m *big.Int, digits []byte) (Ciphertext, error) {
	if !e.key.Holds(m) {
		return nil, errors.New("the plaintext is too large for the Paillier key")
	}
	// (n + 1)^m = 1 + m·n mod n², whose digits are 1 and m.
	ring := e.key.ring()
	c := slices.Concat(ring.digit(big.NewInt(1)), ring.digit(new(big.Int).Mod(m, ring.n)))
	power := make(residue, len(c))
	for i, row := range e.rows {
		lookUp(power, row, int(digits[i])&(1<<e.window-1))
		ring.mul(c, c, power)
	}
	return ring.join(c), nil
}

func randomBytes(size int) []byte {
	b := make([]byte, size)
	rand.Read(b)
	return b
}
