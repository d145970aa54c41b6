package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
)

func normals(random *rand.Rand, n int) []float32 {
	x := make([]float32, n)
	for i := range x {
		x[i] = float32(random.NormFloat64())
	}
	return x
}

func mustBeClose(t *testing.T, what string, got, want []float32, tolerance float64) {
	t.Helper()
	for i, w := range want {
		g, w := float64(got[i]), float64(w)
		if g != w && !(math.Abs(g-w) <= tolerance) && (!math.IsNaN(g) || !math.IsNaN(w)) {
			t.Fatalf("%s: value %d is %g, want %g", what, i, g, w)
		}
	}
}

func TestMatMulMatchesGonum(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for trial := range 2000 {
		m, n, k := 1+random.IntN(20), 1+random.IntN(50), 1+random.IntN(40)
		a := Matrix{normals(random, m*k), Strided(m, k), Strided(k, 1)}
		transposed, aStride := blas.NoTrans, k
		if trial%2 == 0 {
			a.Rows, a.Cols, transposed, aStride = Strided(m, 1), Strided(k, m), blas.Trans, m
		}
		bStride, cStride := n+random.IntN(9), n+random.IntN(9)
		b := Dense{normals(random, (k-1)*bStride+n), bStride}
		// The gaps between the rows of c, and the rows after it, must stay as they are.
		before := normals(random, (m+TileRows)*cStride)
		beta := random.IntN(2)
		want := slices.Clone(before)
		gonum.Implementation{}.Sgemm(transposed, blas.NoTrans, m, n, k, 1, a.Data, aStride, b.Data, bStride, float32(beta), want, cStride)
		for name, multiply := range map[string]func(Dense, Matrix, Dense, int, bool){"kernel": MatMul, "twin": matMulGo} {
			got := slices.Clone(before)
			multiply(Dense{got, cStride}, a, b, n, beta == 1)
			mustBeClose(t, name, got, want, 2e-5)
		}
	}
}

func TestMatMulRoundsAlikeEverywhere(t *testing.T) {
	const m, n, k = 13, 43, 37
	random := rand.New(rand.NewPCG(2, 2))
	a := Matrix{normals(random, k), Strided(m, 0), Strided(k, 1)}
	var b []float32
	for _, v := range normals(random, k) {
		b = append(b, slices.Repeat([]float32{v}, n)...)
	}
	c := slices.Repeat([]float32{0.1}, m*n)
	MatMul(Dense{c, n}, a, Dense{b, n}, n, true)
	if c[0] == 0.1 || slices.Min(c) != slices.Max(c) {
		t.Errorf("equal rows and columns gave values from %g to %g", slices.Min(c), slices.Max(c))
	}
}

func TestTranspose(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 1000 {
		rows, cols := 1+random.IntN(40), 1+random.IntN(40)
		src, stride := Dense{normals(random, rows*(cols+3)), cols + 3}, rows+random.IntN(5)
		want := make([]float32, cols*stride)
		for i := range rows * cols {
			want[i%cols*stride+i/cols] = src.Data[i/cols*src.Stride+i%cols]
		}
		for name, f := range map[string]func(Dense, Dense, int, int){"kernel": Transpose, "twin": transposeGo} {
			got := make([]float32, len(want))
			f(Dense{got, stride}, src, rows, cols)
			mustBeClose(t, name, got, want, 0)
		}
	}
}

func TestShortOperandsNeverReachAssembly(t *testing.T) {
	full, short := Dense{make([]float32, 64), 8}, Dense{make([]float32, 63), 8}
	square := func(d Dense) Matrix { return Matrix{d.Data, Strided(8, 8), Strided(8, 1)} }
	for name, call := range map[string]func(){
		"a":         func() { MatMul(full, square(short), full, 8, false) },
		"b":         func() { MatMul(full, square(full), short, 8, false) },
		"c":         func() { MatMul(short, square(full), full, 8, false) },
		"offsets":   func() { Strided(2, -1) },
		"slice":     func() { Strided(2, 1).Slice(0, 3) },
		"transpose": func() { Transpose(short, full, 8, 8) },
		"squares":   func() { SumSquares(new([Lanes]float64), short.Data) },
		"scale":     func() { ScaleLanes(nil, new([Lanes]float32)) },
		"add":       func() { AddScaled(full.Data, full.Data[:8], 1) },
		"apply":     func() { ReLU.Apply(short.Data) },
		"pool":      func() { Pool(full.Data, Strided(2, 8), make([]int32, 16), short.Data, Strided(8, 1), full.Data[:8]) },
		"gather":    func() { new(Patches).Gather(full.Data[:40], Dense{full.Data[:39], 8}) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if _, refused := recover().(string); !refused {
					t.Error("the kernel did not refuse")
				}
			}()
			call()
		})
	}
}

func BenchmarkMatMul(b *testing.B) {
	const m, k = 192, 256
	random := rand.New(rand.NewPCG(4, 4))
	a := Matrix{normals(random, m*k), Strided(m, k), Strided(k, 1)}
	x, y := Dense{normals(random, k*Lanes), Lanes}, Dense{Floats(m * Lanes), Lanes}
	for b.Loop() {
		MatMul(y, a, x, Lanes, false)
	}
	b.ReportMetric(2*m*k*Lanes*float64(b.N)/b.Elapsed().Seconds()/1e9, "GFLOP/s")
}
