package paillier

import (
	"crypto/subtle"
	"math/bits"
)

// addMulPortable adds x·y to z and returns the limb carried out. x is as long
// as z, which is a positive whole number of blocks.
func addMulPortable(z, x []uint64, y uint64) (carry uint64) {
	x = x[:len(z)]
	for i := range z {
		high, low := bits.Mul64(x[i], y)
		low, c := bits.Add64(low, z[i], 0)
		high, _ = bits.Add64(high, 0, c)
		z[i], c = bits.Add64(low, carry, 0)
		carry, _ = bits.Add64(high, 0, c)
	}
	return carry
}

// lookUpPortable copies an entry of table, whose entries are as long as z, to z.
// It reads every entry, so that the cache does not show which one was wanted.
func lookUpPortable(z, table []uint64, index int) {
	clear(z)
	for entry := range len(table) / len(z) {
		mask := -uint64(subtle.ConstantTimeEq(int32(entry), int32(index)))
		for i, limb := range table[entry*len(z):][:len(z)] {
			z[i] |= limb & mask
		}
	}
}
