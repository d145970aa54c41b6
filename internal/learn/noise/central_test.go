package noise

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

func kernels() map[string]func([]float32, []float32, []byte, scales) int {
	return map[string]func([]float32, []float32, []byte, scales) int{"kernel": addCentral, "twin": addCentralGo}
}

func encode(words []uint32) []byte {
	var encoded []byte
	for _, word := range words {
		encoded = binary.LittleEndian.AppendUint32(encoded, word)
	}
	return encoded
}

func TestKernelInvertsTheNormalDistribution(t *testing.T) {
	// Each power of two gets the same number of words, and so do both signs.
	words := []uint32{tailLimit, zeroWord, signBit | tailLimit, signBit | zeroWord}
	for random := rand.New(rand.NewPCG(2, 2)); len(words) < 1<<18; {
		words = append(words, uint32(tailLimit*math.Exp2(13*random.Float64()))|random.Uint32()&signBit)
	}
	for name, add := range kernels() {
		got := make([]float32, len(words))
		// This grid is too fine to round anything.
		if done := add(got, make([]float32, len(words)), encode(words), scales{1, 0x1p40, 0x1p-40}); done != len(words) {
			t.Fatalf("%s stopped at %d", name, done)
		}
		for i, word := range words {
			want := signed(word, distuv.UnitNormal.Quantile((float64(word&^signBit)+0.5)*0x1p-32))
			if !(math.Abs(float64(got[i])-want) <= 1e-6) {
				t.Fatalf("%s: word %#x gave %g, want %g", name, word, got[i], want)
			}
		}
	}
}

// Counting the words on each side of every edge of the grid gives the exact
// probability of each cell, far more finely than sampling could.
func TestCellsHaveTheirProbabilities(t *testing.T) {
	// No word further than this from an edge, in order of their draws, can cross it.
	const reach = 4096
	for name, add := range kernels() {
		for _, mean := range []float32{0, 0.013, -0.37, 2.71, 1000.3} {
			var divergence, worst, lastCDF, lastExcess float64
			lowest := math.Round((float64(mean) - 3.7) * Cells)
			for cell := lowest; cell < lowest+7.4*Cells; cell++ {
				cdf := distuv.UnitNormal.CDF((cell+0.5)/Cells - float64(mean))
				words, first := make([]uint32, 2*reach), uint32(cdf*0x1p32)-reach
				for i := range words {
					if rank := first + uint32(i); rank < signBit {
						words[i] = rank | signBit
					} else {
						words[i] = ^rank
					}
				}
				got, below := make([]float32, len(words)), float64(first)
				add(got, slices.Repeat([]float32{mean}, len(words)), encode(words), scales{Cells, Cells, 1})
				for _, v := range got {
					if float64(v) <= cell {
						below++
					}
				}
				excess := below*0x1p-32 - cdf
				if cell > lowest {
					relative := (excess - lastExcess) / (cdf - lastCDF)
					divergence, worst = divergence+relative*relative*(cdf-lastCDF), max(worst, math.Abs(relative))
				}
				lastCDF, lastExcess = cdf, excess
			}
			t.Logf("%s, mean %g: worst relative error %.2g, χ² divergence %.2g", name, mean, worst, divergence)
			if !(worst <= 2e-5 && divergence <= 1e-11) {
				t.Error("that is beyond the documented bounds")
			}
		}
	}
}

func TestSignOfZeroDoesNotShowTheSum(t *testing.T) {
	negativeZero := float32(math.Copysign(0, -1))
	for name, add := range kernels() {
		// In each case the noisy sum is just below zero.
		var signs []bool
		for _, sum := range []float64{-1.001, -0.002, 0.001, 1} {
			word := uint32(math.Erfc(math.Abs(sum+0.001)/math.Sqrt2) * (signBit - 1))
			if sum > 0 {
				word |= signBit
			}
			got := slices.Repeat([]float32{negativeZero}, group)
			add(got, slices.Repeat([]float32{float32(sum)}, group), encode(slices.Repeat([]uint32{word}, group)), scales{Cells, Cells, 1})
			if got[0] != 0 {
				t.Fatalf("%s: a sum of %g gave %g", name, sum, got[0])
			}
			signs = append(signs, math.Signbit(float64(got[0])))
		}
		if len(slices.Compact(slices.Clone(signs))) != 1 {
			t.Errorf("%s: the signs are %v", name, signs)
		}
	}
}

func TestKernelStopsBeforeEachTailWord(t *testing.T) {
	for name, add := range kernels() {
		for at := range 3 * group {
			words := slices.Repeat([]uint32{zeroWord}, 3*group)
			words[at] = []uint32{0, tailLimit - 1, signBit | 5}[at%3]
			got, want := make([]float32, len(words)), make([]float32, len(words))
			ones := slices.Repeat([]float32{1}, len(words))
			done := add(got, ones, encode(words), scales{1, Cells, 1})
			copy(want, ones[:done])
			if done != at/group*group || !slices.Equal(got, want) {
				t.Fatalf("%s: a tail at %d gave %d values: %v", name, at, done, got)
			}
		}
	}
}

// If an update showed that its draw came from the tail, it would show where the
// tail begins, and so the sum.
func TestUpdateDependsOnlyOnTheRoundedSum(t *testing.T) {
	const n, factor = 1 << 20, -0.123456789
	random, got := rand.New(rand.NewPCG(3, 3)), make([]float32, n)
	for i := range got {
		got[i] = float32(random.NormFloat64())
	}
	want := slices.Clone(got)
	newGaussian(7).Add(got, slices.Repeat([]float32{0.3}, n), 0, 1, factor)
	addCentral(want, draws(7, 0, n, 0.3), encode(slices.Repeat([]uint32{zeroWord}, n)), scales{Cells, 0, factor / Cells})
	if !slices.Equal(got, want) {
		t.Error("equal weights and rounded sums gave different updates")
	}
}
