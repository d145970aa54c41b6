package metrics

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestROCCorners(t *testing.T) {
	margins, labels := []float32{3, 2, 1, 1, -1, -2}, []int32{1, 1, 1, 0, 0, 1}
	if got, want := ROC(margins, labels, 64), []Point{{0, 0}, {0, 0.5}, {0.5, 0.75}, {1, 0.75}, {1, 1}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := Binary(margins, labels); got.Accuracy != 4.0/6 || got.Confusion[0][1] != 1 {
		t.Errorf("got %+v", got)
	}
	for _, rows := range []int{0, 2} {
		if got := ROC(margins[:rows], labels[:rows], 64); !slices.Equal(got, []Point{{0, 0}, {1, 1}}) {
			t.Errorf("one class gives %v", got)
		}
	}
}

func TestROCEnclosesTheAUC(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 50 {
		margins, labels := make([]float32, 200), make([]int32, 200)
		for i := range labels {
			labels[i] = random.Int32N(2)
			margins[i] = float32(random.Int32N(40) + 10*labels[i])
		}
		whole, area := ROC(margins, labels, 201), 0.0
		for i, point := range whole[1:] {
			area += (point.FalsePositiveRate - whole[i].FalsePositiveRate) * (point.TruePositiveRate + whole[i].TruePositiveRate) / 2
		}
		if auc := Binary(margins, labels).AUC; math.Abs(area-auc) > 1e-12 {
			t.Errorf("the area is %v and the AUC %v", area, auc)
		}
		few := ROC(margins, labels, 8)
		if len(few) != 8 || few[0] != (Point{}) || few[7] != (Point{1, 1}) ||
			slices.ContainsFunc(few, func(p Point) bool { return !slices.Contains(whole, p) }) {
			t.Errorf("8 points are %v", few)
		}
	}
}
