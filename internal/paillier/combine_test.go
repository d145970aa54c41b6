package paillier

import (
	"errors"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestCombineMultipliesByAMatrix(t *testing.T) {
	key, random := must(GenerateKey(512)), rand.New(rand.NewPCG(1, 2))
	public, encrypter := key.Public(), key.Public().NewEncrypter(100)
	for trial := range 63 {
		bits, results, bases := trial, random.IntN(1<<(trial%7)), random.IntN(6)
		plain, cs := make([]*big.Int, bases), make([]Ciphertext, bases)
		for j := range cs {
			plain[j] = big.NewInt(int64(random.Uint64()))
			cs[j] = must(encrypter.Encrypt(plain[j]))
		}
		largest, weights := int64(1)<<bits-1, make([][]int64, results)
		for i := range weights {
			for range bases {
				weights[i] = append(weights[i], []int64{largest, -largest, 0, random.Int64N(2*largest+1) - largest}[random.IntN(4)])
			}
		}
		for i, c := range must(public.Combine(cs, weights, bits)) {
			want := big.NewInt(-5)
			for j, weight := range weights[i] {
				want.Add(want, new(big.Int).Mul(plain[j], big.NewInt(weight)))
			}
			wantPlaintext(t, key, must(public.Add(c, must(encrypter.Encrypt(big.NewInt(-5))))), want)
		}
	}
}

func TestCombineRefuses(t *testing.T) {
	public := must(GenerateKey(256)).Public()
	good := must(public.NewEncrypter(1).Encrypt(big.NewInt(1)))
	for name, c := range map[string]struct {
		base    Ciphertext
		weights []int64
		bits    int
	}{
		"a large weight":   {good, []int64{-8}, 3},
		"too many bits":    {good, []int64{1}, 63},
		"too many weights": {good, []int64{1, 1}, 3},
		"a short base":     {good[1:], []int64{1}, 3},
		"a multiple of n":  {public.pad(public.n), []int64{1}, 3},
	} {
		if _, err := public.Combine([]Ciphertext{c.base}, [][]int64{c.weights}, c.bits); err == nil {
			t.Errorf("took %s", name)
		}
	}
	if _, err := public.Add(good, good[1:]); !errors.Is(err, ErrCiphertext) {
		t.Errorf("adding a short ciphertext gave %v", err)
	}
}

func TestPackingKeepsEachSlot(t *testing.T) {
	key, random := must(GenerateKey(257)), rand.New(rand.NewPCG(3, 4))
	encrypter := key.Public().NewEncrypter(100)
	for _, bits := range []int{2, 7, 32, 51, 63} {
		packing, largest := must(key.Public().NewPacking(bits)), int64(1)<<(bits-1)-1
		mixed := make([]int64, packing.Slots())
		for i := range mixed {
			mixed[i] = random.Int64N(2*largest+1) - largest
		}
		for _, values := range [][]int64{mixed, mixed[1:], slices.Repeat([]int64{largest}, len(mixed)), slices.Repeat([]int64{-largest}, len(mixed))} {
			packed, single := must(packing.Pack(values)), make([]Ciphertext, len(values))
			for i, value := range must(packing.Unpack(packed, len(values))) {
				if value.Int64() != values[i] {
					t.Fatalf("slot %d of %d bits holds %v, want %d", i, bits, value, values[i])
				}
				single[i] = must(encrypter.Encrypt(value))
			}
			wantPlaintext(t, key, must(packing.Merge(single)), packed)
		}
		_, tooLarge := packing.Pack([]int64{largest + 1})
		_, tooMany := packing.Pack(append(mixed, 0))
		_, leftOver := packing.Unpack(must(packing.Pack([]int64{0, 1})), 1)
		for _, err := range []error{tooLarge, tooMany, leftOver} {
			if !errors.Is(err, ErrOverflow) {
				t.Errorf("with %d bits got %v", bits, err)
			}
		}
	}
}
