package vertical

import (
	"math"
	"math/bits"
)

// Values are standardised on the n training rows and rounded to valueFraction
// binary places. Whatever its outliers, a column's squares then add up to n, and
// to under 2n after rounding, which block.checkHeadroom confirms. That bounds each
// value, and by the Cauchy–Schwarz inequality each sum of products of two columns,
// so the sizes below follow from n alone and tell nothing about the data.
const (
	valueFraction = 20
	one           = 1 << valueFraction
)

// maxSum bounds a sum of products over the training rows. It fits an int64 up to MaxRows.
func maxSum(rows int) int64 { return 2 * int64(rows) * one * one }

// sumSlotBits holds such a sum and its sign.
func sumSlotBits(rows int) int { return bits.Len64(uint64(maxSum(rows))) + 1 }

// trainValueBits holds the size of a training value, at most the root of maxSum.
func trainValueBits(rows int) int { return sumSlotBits(rows) / 2 }

// Nothing bounds a test row, so its values are clipped at maxDeviations, which is
// further out than a training value can be.
const (
	maxDeviations = 1 << 10
	testValueBits = valueFraction + 11

	maxWeight      = 1 << 10
	weightFraction = 24

	// A score adds under 2¹⁰ products of a value and a weight. Its slot also has
	// the label, as the lowest bit, and a sign.
	scoreSlotBits = 10 + (10 + valueFraction) + (10 + weightFraction) + 2
)

func fixedValue(standardised float64) int64 {
	return int64(math.Round(max(-maxDeviations, min(standardised, maxDeviations)) * one))
}

// fixedWeight is even, which leaves the lowest bit of a score for the label.
func fixedWeight(weight float64) int64 { return 2 * int64(math.Round(weight*(1<<weightFraction))) }

// margin returns the number that a sum of fixed values times fixed weights stands for.
func margin(score float64) float32 {
	return float32(math.Ldexp(score, -(valueFraction + weightFraction + 1)))
}
