// Package kernel holds the float32 arithmetic of training.
//
// Each kernel has a portable twin in Go. On amd64 with AVX2 and FMA, assembly
// takes its place at start-up, unless the purego build tag is set. The two round
// differently, and the assembly treats denormal numbers as zero so that no input
// can slow it down.
//
// Destinations come first and nothing allocates. Lengths are preconditions: a
// kernel panics on a slice that is too short.
//
// A panel holds one value per feature for each of [Lanes] records, feature by
// feature. No kernel lets one lane affect another, and every lane is computed by
// the same sequence of operations. Differential privacy rests on this: a record's
// gradient must not depend on its neighbours or on its place in the batch.
package kernel

// Lanes is the number of records in a panel.
const Lanes = 16

// Vector is the number of float32 values in a register.
const Vector = 8

// RoundUp returns the smallest multiple of unit that is at least n.
func RoundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

func require(ok bool) {
	if !ok {
		panic("kernel: operand has the wrong length")
	}
}
