package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"
)

var (
	nan = float32(math.NaN())
	inf = float32(math.Inf(1))
)

func TestSumSquaresCoversTheRangeOfFloat32(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	panel := make([]float32, 37*Lanes)
	var want [Lanes]float64
	for i := range panel {
		// The lanes run from 1e-37 to 1e38.
		panel[i] = float32((1 + random.Float64()) * math.Pow10(5*(i%Lanes)-37))
		want[i%Lanes] += math.Pow(float64(panel[i]), 2)
	}
	for name, f := range map[string]func(*[Lanes]float64, []float32){"kernel": SumSquares, "twin": sumSquaresGo} {
		got := [Lanes]float64{1, 2, 3}
		f(&got, panel)
		for lane := range got {
			if !(math.Abs(got[lane]/want[lane]-1) < 1e-14) {
				t.Errorf("%s: lane %d is %g, want %g", name, lane, got[lane], want[lane])
			}
		}
	}
}

func TestScaleLanes(t *testing.T) {
	panel := [Lanes]float32{nan, inf, -inf, 3, 1e-30, 3e38, nan, 8: nan, 15: -5}
	factors := [Lanes]float32{0, 0, 0, 0.5, 1e-15, 0x1p-126, 1, 15: 2}
	want := [Lanes]float32{0, 0, 0, 1.5, 0, 3e38 * 0x1p-126, nan, 15: -10}
	for name, f := range map[string]func([]float32, *[Lanes]float32){"kernel": ScaleLanes, "twin": scaleLanesGo} {
		got := slices.Repeat(panel[:], 3)
		f(got, &factors)
		mustBeClose(t, name, got, slices.Repeat(want[:], 3), 0)
	}
}

func TestAddScaledMatchesTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for n := Vector; n <= 5*Vector; n += Vector {
		got, src := normals(random, n+Vector), normals(random, n)
		want := slices.Clone(got)
		AddScaled(got[:n], src, -0.3)
		addScaledGo(want[:n], src, -0.3)
		mustBeClose(t, "sum", got, want, 1e-6)
	}
}

func TestKernelsRestoreDenormals(t *testing.T) {
	x := slices.Repeat([]float32{SmallestNormal}, Vector)
	ReLU.Apply(x)
	if x[0]/2 == 0 {
		t.Error("Go code flushes denormal numbers after a kernel has run")
	}
}

func TestActivationsMatchTwins(t *testing.T) {
	x := []float32{nan, inf, -inf, 3e38, -3e38, 0, 1e-30, -1e-30}
	for i := -12000; i < 12000; i++ {
		x = append(x, float32(i)/101)
	}
	delta := normals(rand.New(rand.NewPCG(3, 3)), len(x))
	for name, pair := range map[string][2]Activation{
		"ReLU":    {ReLU, {reluGo, reluChainGo}},
		"Sigmoid": {Sigmoid, {sigmoidGo, sigmoidChainGo}},
		"Tanh":    {Tanh, {tanhGo, tanhChainGo}},
	} {
		got, y := slices.Clone(x), slices.Clone(x)
		pair[0].Apply(got)
		pair[1].Apply(y)
		mustBeClose(t, name, got, y, 3e-7)
		got, want := slices.Clone(delta), slices.Clone(delta)
		pair[0].Chain(got, y)
		pair[1].Chain(want, y)
		mustBeClose(t, name+" chain", got, want, 1e-6)
	}
}

func TestExp(t *testing.T) {
	x := []float32{nan, -inf, -3e38, -1000, -88, -87.4, -1e-30, 0}
	for i := range 8000 {
		x = append(x, -float32(i)/93)
	}
	got := slices.Clone(x)
	Exp(got)
	for i, v := range x {
		want := float32(math.Exp(float64(v)))
		mustBeClose(t, "exp", got[i:], []float32{want}, 2e-7*float64(want)+SmallestNormal)
	}
}

func TestFloatsStartOnACacheLine(t *testing.T) {
	for n := 1; n < 1<<18; n += 1 + n/3 {
		if x := Floats(n); len(x) != n || uintptr(unsafe.Pointer(&x[0]))%64 != 0 {
			t.Errorf("Floats(%d) has length %d and starts at %p", n, len(x), x)
		}
	}
}
