package paillier

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

// edgyLimbs favours the values that make carries run.
func edgyLimbs(random *rand.Rand, count int) []uint64 {
	limbs, edges := make([]uint64, count), 1+random.IntN(6)
	for i := range limbs {
		limbs[i] = []uint64{math.MaxUint64, 0, 1, math.MaxUint64 - 1, random.Uint64(), random.Uint64()}[random.IntN(edges)]
	}
	return limbs
}

func fromLimbs(limbs []uint64) *big.Int {
	x := new(big.Int)
	for _, limb := range slices.Backward(limbs) {
		x.Lsh(x, 64).Add(x, new(big.Int).SetUint64(limb))
	}
	return x
}

func TestAddMulMatchesBigInt(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for range 3000 {
		size := limbBlock * (1 + random.IntN(8))
		z, x, y := edgyLimbs(random, size), edgyLimbs(random, size), edgyLimbs(random, 1)
		want := new(big.Int).Mul(fromLimbs(x), fromLimbs(y))
		want.Add(want, fromLimbs(z))
		for name, kernel := range map[string]func(z, x []uint64, y uint64) uint64{"chosen": addMul, "portable": addMulPortable} {
			got := append(slices.Clone(z), 0)
			got[size] = kernel(got[:size], x, y[0])
			if fromLimbs(got).Cmp(want) != 0 {
				t.Fatalf("%s kernel: %x + %x × %x = %x", name, z, x, y, got)
			}
		}
	}
}

func TestLookUpFindsEveryEntry(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for size := 2 * limbBlock; size <= 16*limbBlock; size += 2 * limbBlock {
		for _, entries := range []int{2, 1 << maxWindow} {
			table := make([]uint64, size*entries)
			for i := range table {
				table[i] = random.Uint64()
			}
			for index := range entries {
				for name, kernel := range map[string]func(z, table []uint64, index int){"chosen": lookUp, "portable": lookUpPortable} {
					got := edgyLimbs(random, size)
					if kernel(got, table, index); !slices.Equal(got, table[index*size:][:size]) {
						t.Fatalf("%s kernel: entry %d of %d, with %d limbs, is wrong", name, index, entries, size)
					}
				}
			}
		}
	}
}

func TestMulMatchesBigInt(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	for range 400 {
		limbs := edgyLimbs(random, []int{4, 8, 8, 9, 16, 32}[random.IntN(6)])
		limbs[0] |= 1
		limbs[len(limbs)-1] |= 1
		n := fromLimbs(limbs)
		ring := newModulus(n).ring()
		rInverse := new(big.Int).ModInverse(new(big.Int).Lsh(big.NewInt(1), uint(64*len(ring.limbs))), ring.square)
		digit := func() *big.Int {
			edgy := fromLimbs(edgyLimbs(random, len(limbs)))
			return []*big.Int{new(big.Int), new(big.Int).Sub(n, big.NewInt(1+random.Int64N(3))), edgy.Mod(edgy, n), below(random, n)}[random.IntN(4)]
		}
		operand := func() *big.Int { return new(big.Int).Add(digit(), new(big.Int).Mul(digit(), n)) }
		for range 100 {
			x, y := operand(), operand()
			want := new(big.Int).Mul(x, y)
			want.Mul(want, rInverse).Mod(want, ring.square)
			got := ring.split(x)
			ring.mul(got, got, ring.split(y))
			if !slices.Equal(got, ring.split(want)) || new(big.Int).SetBytes(ring.join(got)).Cmp(want) != 0 {
				t.Fatalf("%x × %x modulo the square of %x is wrong", x, y, n)
			}
		}
	}
}
