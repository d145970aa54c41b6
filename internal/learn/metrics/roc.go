package metrics

import (
	"cmp"
	"slices"
)

// Point is a point of a ROC curve.
type Point struct {
	FalsePositiveRate float64 `json:"fpr"`
	TruePositiveRate  float64 `json:"tpr"`
}

// Binary returns what Full does for two classes, from each row's margin: the
// log odds of class 1.
func Binary(margins []float32, labels []int32) Scores {
	logits := make([]float32, 2*len(margins))
	for i, margin := range margins {
		logits[2*i+1] = margin
	}
	return Full(logits, labels, 2)
}

// ROC returns the corners of the ROC curve of class 1, from (0, 0) to (1, 1).
// If there are more than limit, it keeps that many, evenly spaced, and always
// both ends. If only one class occurs the curve is the diagonal.
func ROC(margins []float32, labels []int32, limit int) []Point {
	order := make([]int, len(labels))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(finite(margins[b]), finite(margins[a])) })

	// A corner counts the rows of each class at or above a threshold.
	corners := [][2]int{{}}
	var seen [2]int
	for at, row := range order {
		seen[labels[row]]++
		if at+1 < len(order) && finite(margins[order[at+1]]) == finite(margins[row]) {
			continue
		}
		if n := len(corners); n > 1 && inLine(corners[n-2], corners[n-1], seen) {
			corners = corners[:n-1]
		}
		corners = append(corners, seen)
	}
	if seen[0] == 0 || seen[1] == 0 {
		return []Point{{0, 0}, {1, 1}}
	}
	curve := make([]Point, min(len(corners), max(limit, 2)))
	for i := range curve {
		corner := corners[i*(len(corners)-1)/(len(curve)-1)]
		curve[i] = Point{float64(corner[0]) / float64(seen[0]), float64(corner[1]) / float64(seen[1])}
	}
	return curve
}

func inLine(a, b, c [2]int) bool { return (b[0]-a[0])*(c[1]-b[1]) == (b[1]-a[1])*(c[0]-b[0]) }
