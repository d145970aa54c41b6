// Package accountant bounds the privacy loss of DP-SGD: the Poisson-sampled
// Gaussian mechanism, composed in Rényi differential privacy, for adding or
// removing one record. Every truncation errs towards a larger ε.
package accountant

import (
	"fmt"
	"math"
)

// The Rényi orders are 1.1 to 10.9 by 0.1 and 12 to 63, which together are the
// customary set, then eight to an octave from 64 to 4096, which a small ε needs.
const (
	fineOrders      = 99
	customaryOrders = fineOrders + 52
	allOrders       = customaryOrders + 6*8 + 1
)

// orderAt returns the i-th smallest order.
func orderAt(i int) float64 {
	switch {
	case i < fineOrders:
		return float64(11+i) / 10
	case i < customaryOrders:
		return float64(12 + i - fineOrders)
	default:
		i -= customaryOrders
		return float64((64 + 8*(i%8)) << (i / 8))
	}
}

// Epsilon returns an ε for which that many steps are (ε, δ)-private, when each
// step takes a record with probability samplingRate (q) and adds noise of
// noiseMultiplier (z) times the clipping norm.
//
// Zero steps cost nothing. Arguments outside their domains give +Inf, which no
// budget admits.
func Epsilon(samplingRate, noiseMultiplier float64, steps int, delta float64) float64 {
	if steps == 0 {
		return 0
	}
	if checkSchedule(samplingRate, steps, delta) != nil || !(noiseMultiplier > 0) {
		return math.Inf(1)
	}
	return bestEpsilon(samplingRate, noiseMultiplier, steps, delta, allOrders)
}

func checkSchedule(samplingRate float64, steps int, delta float64) error {
	switch {
	case !(samplingRate > 0 && samplingRate <= 1):
		return fmt.Errorf("the sampling rate must be above 0 and at most 1, not %g", samplingRate)
	case steps < 1:
		return fmt.Errorf("the number of steps must be at least 1, not %d", steps)
	case !(delta > 0 && delta < 1):
		return fmt.Errorf("delta must be above 0 and below 1, not %g", delta)
	}
	return nil
}

// bestEpsilon minimises epsilonAt over the smallest orders by Fibonacci search.
// Times α−1, epsilonAt is convex in α, so it has a single valley. Each order
// gives a valid bound, so privacy does not rest on the search.
func bestEpsilon(samplingRate, noiseMultiplier float64, steps int, delta float64, orders int) float64 {
	at := func(i int) float64 {
		if i >= orders {
			return math.Inf(1)
		}
		return epsilonAt(samplingRate, noiseMultiplier, steps, delta, orderAt(i))
	}
	// The valley lies strictly between low and low+short+long, and the two
	// probes are at low+short and low+long.
	low, short, long := -1, 89, 144
	left, right := at(low+short), at(low+long)
	for long > 2 {
		if left <= right {
			short, long = long-short, short
			left, right = at(low+short), left
		} else {
			low, short, long = low+short, long-short, short
			left, right = right, at(low+long)
		}
	}
	return max(0, min(left, right))
}

// epsilonAt composes the steps at one order (α) and converts the result to
// (ε, δ) by Balle et al. 2020, "Hypothesis Testing Interpretations and Rényi
// Differential Privacy", Theorem 21.
func epsilonAt(samplingRate, noiseMultiplier float64, steps int, delta, order float64) float64 {
	composed := float64(steps) * divergence(samplingRate, noiseMultiplier, order)
	return composed + math.Log1p(-1/order) - (math.Log(delta)+math.Log(order))/(order-1)
}
