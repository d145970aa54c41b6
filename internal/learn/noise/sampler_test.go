package noise

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

func newSampler(key byte) *Sampler {
	s := new(Sampler)
	s.Reset(NewSource([32]byte{key}))
	return s
}

func TestBelowIsAnExactComparison(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		threshold := random.Uint64() >> random.IntN(64) << random.IntN(64)
		var digits [64]uint64
		var want uint64
		for lane := range 64 {
			// The number agrees with the threshold for any length, up to all of it.
			number := threshold ^ random.Uint64()>>random.IntN(65)
			if number < threshold {
				want |= 1 << lane
			}
			for i := range digits {
				digits[i] |= number >> (63 - i) & 1 << lane
			}
		}
		var s Sampler
		for _, word := range digits {
			s.unread = binary.LittleEndian.AppendUint64(s.unread, word)
		}
		if got := s.below(threshold); got != want {
			t.Fatalf("below %#x: got %#x, want %#x", threshold, got, want)
		}
	}
}

func TestBatchesArePoisson(t *testing.T) {
	const rows, steps = 131, 40_000
	for _, rate := range []float64{0.03, 0.5, 0.9} {
		s, counts := newSampler(1), make([]float64, rows)
		law := distuv.Binomial{N: rows, P: rate}
		var spread, repeats float64
		var last []int
		for range steps {
			batch := slices.Collect(s.Batch(rows, rate))
			for i, row := range batch {
				if i > 0 && row <= batch[i-1] {
					t.Fatalf("batch %v is out of order", batch)
				}
				counts[row]++
				if _, found := slices.BinarySearch(last, row); found {
					repeats++
				}
			}
			spread += math.Pow(float64(len(batch))-law.Mean(), 2) / law.Variance()
			last = batch
		}
		for _, count := range counts {
			mustBeStandard(t, "a row's share of batches", (count-steps*rate)/math.Sqrt(steps*rate*(1-rate)))
		}
		// Rows that depend on each other would change the variance of the size.
		mustBeStandard(t, "the variance of the size", (spread-steps)/math.Sqrt(steps*(2+law.ExKurtosis())))
		pairs, both := float64(rows*(steps-1)), rate*rate
		variance := both*(1-both) + 2*both*(rate-both)
		mustBeStandard(t, "the overlap of consecutive batches", (repeats-pairs*both)/math.Sqrt(pairs*variance))
	}
}

func TestBatchAtTheEdges(t *testing.T) {
	for _, test := range []struct {
		rows int
		rate float64
		want int
	}{{0, 1, 0}, {1, 1, 1}, {64, 1, 64}, {65, 1, 65}, {1000, 0, 0}, {1000, 1e-300, 0}, {1000, math.Nextafter(1, 0), 1000}} {
		if got := len(slices.Collect(newSampler(2).Batch(test.rows, test.rate))); got != test.want {
			t.Errorf("%+v: got %d rows", test, got)
		}
	}
}
