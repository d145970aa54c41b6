package accountant

import (
	"fmt"
	"math"
)

// Multipliers come from the grid 2^(tick/ticksPerOctave), whose neighbours
// differ by 4.2e-5, so the answer does not depend on the path of the search.
const (
	ticksPerOctave = 1 << 14
	minTick        = -16 * ticksPerOctave
	maxTick        = 40 * ticksPerOctave

	// secantProbes is how many probes are interpolated before bisection takes over.
	secantProbes = 12
)

func multiplierAt(tick int) float64 { return math.Exp2(float64(tick) / ticksPerOctave) }

// NoiseMultiplier returns the smallest multiplier, to within 1e-4 of its value,
// at which Epsilon for the same arguments is at most epsilon.
func NoiseMultiplier(samplingRate float64, steps int, epsilon, delta float64) (float64, error) {
	if err := checkSchedule(samplingRate, steps, delta); err != nil {
		return 0, err
	}
	if !(epsilon > 0) || math.IsInf(epsilon, 1) {
		return 0, fmt.Errorf("epsilon must be a finite number above 0, not %g", epsilon)
	}
	// The first probe is the multiplier that suits many steps at a small ε.
	guess := 0.5 + samplingRate*math.Sqrt(-2*float64(steps)*math.Log(delta))/epsilon
	next := ticksPerOctave * math.Log2(guess)

	// ln ε is nearly linear in the tick, so the secant method needs few probes.
	tooLittle, enough := minTick-1, maxTick+1
	slope := -math.Ln2 / ticksPerOctave
	var lastTick int
	var lastExcess float64
	for probe := 0; enough-tooLittle > 1; probe++ {
		tick := (tooLittle + enough) >> 1
		if probe < secantProbes && next > float64(tooLittle) && next < float64(enough) {
			tick = min(int(math.Ceil(next)), enough-1)
		}
		spent := Epsilon(samplingRate, multiplierAt(tick), steps, delta)
		if spent <= epsilon {
			enough = tick
		} else {
			tooLittle = tick
		}
		excess := math.Log(spent / epsilon)
		if probe > 0 {
			slope = (excess - lastExcess) / float64(tick-lastTick)
		}
		next, lastTick, lastExcess = float64(tick)-excess/slope, tick, excess
	}
	if enough > maxTick {
		return 0, fmt.Errorf("no amount of noise reaches epsilon %g at delta %g: epsilon must be above %.3g",
			epsilon, delta, Epsilon(samplingRate, maxMultiplier, steps, delta))
	}
	return multiplierAt(enough), nil
}
