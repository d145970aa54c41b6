package kernel

import "math"

// SmallestNormal is the least positive float32 that has full precision.
const SmallestNormal = 0x1p-126

// SumSquares sets each lane of dst to the sum of squares of that lane of the
// panel. It works in float64, where no float32's square overflows or underflows.
func SumSquares(dst *[Lanes]float64, panel []float32) {
	require(len(panel) > 0 && len(panel)%Lanes == 0)
	sumSquares(dst, panel)
}

var sumSquares = sumSquaresGo

func sumSquaresGo(dst *[Lanes]float64, panel []float32) {
	clear(dst[:])
	for i, v := range panel {
		dst[i%Lanes] += float64(v) * float64(v)
	}
}

// ScaleLanes multiplies each lane of the panel by its factor. A factor of zero
// gives zeros even where the panel is not finite. A product too small for a
// normal float32 becomes zero, since rounding it could double it.
func ScaleLanes(panel []float32, factors *[Lanes]float32) {
	require(len(panel) > 0 && len(panel)%Lanes == 0)
	scaleLanes(panel, factors)
}

var scaleLanes = scaleLanesGo

func scaleLanesGo(panel []float32, factors *[Lanes]float32) {
	for i, v := range panel {
		factor := factors[i%Lanes]
		product := float64(v) * float64(factor)
		if factor == 0 || math.Abs(product) < SmallestNormal {
			product = 0
		}
		panel[i] = float32(product)
	}
}

// AddScaled adds factor×src to dst. Their length is a positive multiple of Vector.
func AddScaled(dst, src []float32, factor float32) {
	require(wholeVectors(dst, src))
	addScaled(dst, src, factor)
}

var addScaled = addScaledGo

func addScaledGo(dst, src []float32, factor float32) {
	for i, v := range src[:len(dst)] {
		dst[i] += factor * v
	}
}

func wholeVectors(a, b []float32) bool {
	return len(a) > 0 && len(a)%Vector == 0 && len(a) == len(b)
}

// Floats returns n zeros that start on a cache line.
func Floats(n int) []float32 {
	// The allocator aligns objects of a power-of-two size to that size, and
	// large objects to a page.
	const large = 1 << 14
	size := Lanes
	for size < min(n, large) {
		size *= 2
	}
	return make([]float32, max(size, n))[:n:n]
}
