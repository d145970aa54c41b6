package noise

import (
	"crypto/aes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

// A correct generator fails each statistical check with at most this probability.
const falseFailure = 1e-9

// limit is the size that a standard normal statistic exceeds that rarely.
var limit = -distuv.UnitNormal.Quantile(falseFailure / 2)

func newGaussian(key byte) *Gaussian {
	g := new(Gaussian)
	g.Reset(NewSource([32]byte{key}))
	return g
}

// draws returns n rounded draws of deviation one, each added to mean.
func draws(key byte, first uint64, n int, mean float32) []float32 {
	dst := make([]float32, n)
	newGaussian(key).Add(dst, slices.Repeat([]float32{mean}, n), first, 1, 1)
	return dst
}

func mustBeStandard(t *testing.T, what string, statistic float64) {
	t.Helper()
	if !(math.Abs(statistic) <= limit) {
		t.Errorf("%s is off by %.1f standard errors", what, statistic)
	}
}

func mustFit(t *testing.T, observed, expected []float64) {
	t.Helper()
	var statistic float64
	for i, want := range expected {
		statistic += (observed[i] - want) * (observed[i] - want) / want
	}
	if p := (distuv.ChiSquared{K: float64(len(expected) - 1)}).Survival(statistic); !(p >= falseFailure) {
		t.Errorf("χ² is %.1f on %d cells: p = %g", statistic, len(expected), p)
	}
}

func TestNoisySumIsARoundedGaussian(t *testing.T) {
	const n, edge = 1 << 23, 4 * Cells
	for key, mean := range []float32{0, 0.0217} {
		observed, expected := make([]float64, 2*edge+1), make([]float64, 2*edge+1)
		var moments [5]float64
		for _, x := range draws(byte(key), 0, n, mean) {
			cell := int(x * Cells)
			if float32(cell) != x*Cells {
				t.Fatalf("%g is not on the grid", x)
			}
			observed[min(max(cell, -edge), edge)+edge]++
			for k, power := 1, 1.0; k < len(moments); k++ {
				power *= float64(x - mean)
				moments[k] += power / n
			}
		}
		below := 0.0
		for i := range 2 * edge {
			next := distuv.UnitNormal.CDF((float64(i-edge)+0.5)/Cells - float64(mean))
			expected[i], below = n*(next-below), next
		}
		expected[2*edge] = n * (1 - below)
		mustFit(t, observed, expected)

		// Rounding adds the variance of a uniform cell (Sheppard's correction).
		const variance = 1 + 1.0/(12*Cells*Cells)
		mustBeStandard(t, "the mean", moments[1]*math.Sqrt(n))
		mustBeStandard(t, "the variance", (moments[2]-variance)*math.Sqrt(n/2.0))
		mustBeStandard(t, "the third moment", moments[3]*math.Sqrt(n/15.0))
		mustBeStandard(t, "the fourth moment", (moments[4]-3*variance*variance)*math.Sqrt(n/96.0))
	}
}

func TestTailCounts(t *testing.T) {
	const n = 1 << 24
	x := draws(2, 0, n, 0)
	// The kernel hands over to the tail's own code at 3.84.
	for _, from := range []float32{3, 3.75, 3.875, 4.25, 4.5} {
		var above, below float64
		for _, v := range x {
			if v >= from {
				above++
			} else if v <= -from {
				below++
			}
		}
		law := distuv.Poisson{Lambda: n * distuv.UnitNormal.Survival(float64(from)-0.5/Cells)}
		for _, count := range []float64{above, below} {
			if min(law.CDF(count), law.Survival(count-1)) < falseFailure/2 {
				t.Errorf("%g draws beyond %g, expected %.1f", count, from, law.Lambda)
			}
		}
	}
}

func TestDrawsAreIndependent(t *testing.T) {
	const n = 1 << 19
	x := draws(3, 0, n, 0)
	others := [][]float32{draws(4, 0, n, 0)}
	// Other lanes, vectors, groups and buffers, and the next step of a large model.
	for _, lag := range []uint64{1, 2, 3, 4, 7, 8, 16, 32, 1024, 159010, 1 << 32, 1 << 40} {
		others = append(others, draws(3, lag, n, 0))
	}
	for _, y := range others {
		var values, squares float64
		for i := range x {
			values += float64(x[i] * y[i])
			squares += float64((x[i]*x[i] - 1) * (y[i]*y[i] - 1))
		}
		mustBeStandard(t, "the correlation", values/math.Sqrt(n))
		mustBeStandard(t, "the correlation of squares", squares/math.Sqrt(4*n))
	}
}

func TestDrawsDependOnlyOnTheirNumber(t *testing.T) {
	const n, first = 100_000, 12345
	random, g := rand.New(rand.NewPCG(1, 1)), newGaussian(5)
	got, sum := make([]float32, n), slices.Repeat([]float32{0.3}, n)
	for hi := n; hi > 0; {
		lo := max(0, hi-random.IntN(1<<random.IntN(12)+1))
		g.Add(got[lo:hi], sum[lo:hi], first+uint64(lo), 1, 1)
		hi = lo
	}
	if !slices.Equal(got, draws(5, first, n, 0.3)) {
		t.Error("drawing in pieces gave other values")
	}
}

func TestStreamsAreAESCounterMode(t *testing.T) {
	key := [32]byte{1, 2, 3, 31: 4}
	block, err := aes.NewCipher(key[:])
	if err != nil {
		t.Fatal(err)
	}
	for i, p := range []purpose{forSampling, forNoise, forTails} {
		want := []byte{7: byte(i + 1), 14: 1, 15: 2}
		block.Encrypt(want, want)
		s := stream{source: NewSource(key), purpose: p}
		if got := s.read(0x102*aes.BlockSize+4, 12); !slices.Equal(got, want[4:]) {
			t.Errorf("stream %d: got %x, want %x", p, got, want[4:])
		}
	}
}

func TestTailReachesItsCutOff(t *testing.T) {
	// The digits 1, 10, 100 and so on, up to the edge of the tail.
	for bit := range 128 + 18 {
		var digits [3]uint64
		digits[bit/64] = 1 << (bit % 64)
		got := tailDraw(uint32(digits[2]), digits[1], digits[0])
		want := -distuv.UnitNormal.Quantile((math.Ldexp(1, bit) + 0.5) * 0x1p-160)
		if !(math.Abs(got-want) <= 1e-13) {
			t.Errorf("digit %d gave %.15g, want %.15g", bit, got, want)
		}
	}
	if got := tailDraw(signBit, 0, 0); !(got > -14.8 && got < -14.69) {
		t.Errorf("the furthest draw is %g, and the documented cut-off is 14.7", got)
	}
}

func TestTailDigitsAreFreshForEachDraw(t *testing.T) {
	const n = 1 << 14
	g, observed := newGaussian(6), make([]float64, 16)
	for draw := range uint64(n) {
		observed[int(math.Erfc(g.tail(0, draw)/math.Sqrt2)*0x1p31*16)]++
	}
	mustFit(t, observed, slices.Repeat([]float64{n / 16}, 16))
}

func BenchmarkGaussian(b *testing.B) {
	const n = 1 << 16
	g, dst, sum := newGaussian(1), make([]float32, n), make([]float32, n)
	for first := uint64(0); b.Loop(); first += n {
		g.Add(dst, sum, first, 1, 1)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/draw")
}
