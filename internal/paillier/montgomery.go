package paillier

import (
	"math/big"
	"math/bits"
	"slices"
)

// This file multiplies modulo n². bigmod does not serve here: it keeps
// Montgomery form private, so each of its products costs two, and its assembly
// stops at 2,048 bits.

// limbBlock is the number of limbs that the kernels handle at a time.
const limbBlock = 8

// residue holds x·R mod m in little-endian limbs, where R = 2^(64·len) (Montgomery 1985).
type residue []uint64

// modulus is a public odd number m and the constants for multiplying modulo it.
type modulus struct {
	value      *big.Int
	size       int      // in bytes
	limbs      []uint64 // a whole number of blocks
	negInverse uint64   // −1/m mod 2⁶⁴
	r, rSquare residue  // R and R² mod m
}

func newModulus(value *big.Int) *modulus {
	const blockBits = 64 * limbBlock
	blocks := (value.BitLen() + blockBits - 1) / blockBits
	m := &modulus{value: value, size: (value.BitLen() + 7) / 8, limbs: make([]uint64, blocks*limbBlock)}
	m.limbs = m.load(value.Bytes())

	powerOfTwo := func(exponent int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(exponent)) }
	m.negInverse = -new(big.Int).ModInverse(value, powerOfTwo(64)).Uint64()
	m.r = m.load(new(big.Int).Mod(powerOfTwo(blocks*blockBits), value).Bytes())
	m.rSquare = m.load(new(big.Int).Mod(powerOfTwo(2*blocks*blockBits), value).Bytes())
	return m
}

// load splits a big-endian number, no longer than m, into limbs.
func (m *modulus) load(number []byte) []uint64 {
	limbs := make([]uint64, len(m.limbs))
	for i := range number {
		limbs[i/8] |= uint64(number[len(number)-1-i]) << (i % 8 * 8)
	}
	return limbs
}

// ring is a modulus with the scratch space of one goroutine. No method branches
// on a residue or uses one as an index.
type ring struct {
	*modulus
	product []uint64
}

func (m *modulus) ring() ring { return ring{m, make([]uint64, 2*len(m.limbs))} }

func (r ring) one() residue { return slices.Clone(r.r) }

// enter returns the residue of a big-endian number below m.
func (r ring) enter(number []byte) residue {
	x := r.load(number)
	r.mul(x, x, r.rSquare)
	return x
}

// leave returns the number that x stands for, big-endian and of the size of m.
func (r ring) leave(x residue) []byte {
	limbs := r.load([]byte{1})
	r.mul(limbs, limbs, x)
	number := make([]byte, r.size)
	for i := range number {
		number[len(number)-1-i] = byte(limbs[i/8] >> (i % 8 * 8))
	}
	return number
}

// mul sets z to x·y. The three may be the same slice.
func (r ring) mul(z, x, y residue) {
	n := len(r.limbs)
	clear(r.product[:n])
	var carry uint64
	for i, limb := range y {
		// Add a row of the product, then the multiple of m that zeroes its lowest limb.
		window := r.product[i : i+n]
		rowCarry := addMul(window, x, limb)
		reductionCarry := addMul(window, r.limbs, window[0]*r.negInverse)
		r.product[i+n], carry = bits.Add64(rowCarry, reductionCarry, carry)
	}
	r.reduce(z, r.product[n:], carry)
}

// add sets z to x + y. The three may be the same slice.
func (r ring) add(z, x, y residue) {
	sum := r.product[:len(r.limbs)]
	var carry uint64
	for i := range sum {
		sum[i], carry = bits.Add64(x[i], y[i], carry)
	}
	r.reduce(z, sum, carry)
}

// reduce sets z to carry·R + x mod m, for a value below 2m. z must not overlap x.
func (r ring) reduce(z residue, x []uint64, carry uint64) {
	z, x = z[:len(r.limbs)], x[:len(r.limbs)]
	var borrow uint64
	for i, limb := range r.limbs {
		z[i], borrow = bits.Sub64(x[i], limb, borrow)
	}
	keep := -(borrow &^ carry)
	for i := range z {
		z[i] ^= keep & (z[i] ^ x[i])
	}
}
