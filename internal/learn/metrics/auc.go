package metrics

import "slices"

// macroAUC averages the one-against-the-rest AUC of each class that has rows on
// both sides. confidence says how strongly row i is taken for the class.
func macroAUC(labels []int32, classes int, confidence func(i, class int) float64) float64 {
	var inside, outside []float64
	total, defined := 0.0, 0
	for class := range classes {
		inside, outside = inside[:0], outside[:0]
		for i, label := range labels {
			if int(label) == class {
				inside = append(inside, confidence(i, class))
			} else {
				outside = append(outside, confidence(i, class))
			}
		}
		if len(inside) > 0 && len(outside) > 0 {
			total += auc(inside, outside)
			defined++
		}
	}
	if defined == 0 {
		return 0.5
	}
	return total / float64(defined)
}

// auc is the share of pairs in which the positive ranks above the negative,
// with a tie as half (the Mann–Whitney statistic). It sorts both arguments.
func auc(positives, negatives []float64) float64 {
	slices.Sort(positives)
	slices.Sort(negatives)
	var below, notAbove, halves int
	for _, positive := range positives {
		for below < len(negatives) && negatives[below] < positive {
			below++
		}
		for notAbove < len(negatives) && negatives[notAbove] <= positive {
			notAbove++
		}
		halves += below + notAbove
	}
	return float64(halves) / (2 * float64(len(positives)) * float64(len(negatives)))
}
