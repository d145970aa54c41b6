package aggregator

import (
	"fmt"
	"math"
)

const (
	// maxWeight bounds the magnitude of a weight in an update.
	maxWeight = 1 << 22
	// unit is 1 in the sum's fixed point. Shares add up to at most 1, so a sum stays within 2^62.
	unit = 1 << 40
)

// average is FedAvg's weighted mean (McMahan et al. 2017). It sums in fixed point, where addition
// is exact, so the result does not depend on the order in which updates arrive and none of them
// has to be kept.
type average struct {
	sum []int64
}

// checkUpdate refuses weights that would make the model overflow or turn NaN.
func checkUpdate(update []float32) error {
	// As integers, the magnitudes of floats keep their order, with infinity and NaN above all.
	limit := math.Float32bits(maxWeight)
	for _, w := range update {
		if math.Float32bits(w)&^(1<<31) > limit {
			return fmt.Errorf("%w: a weight is not finite or is beyond ±%d; a smaller learning rate may help", ErrMalformed, maxWeight)
		}
	}
	return nil
}

// add counts an update that has passed checkUpdate, with its share of all samples.
func (a *average) add(update []float32, share float64) {
	scale := share * unit
	sum := a.sum[:len(update)]
	for i, w := range update {
		sum[i] += int64(float64(w) * scale)
	}
}

// mean returns the mean of updates whose shares add up to total.
func (a *average) mean(total float64) []float32 {
	mean := make([]float32, len(a.sum))
	for i, s := range a.sum {
		mean[i] = float32(float64(s) / (total * unit))
	}
	return mean
}
