package vertical

import (
	"context"
	"fmt"
	"math"
)

// moments is the mean product of every two columns of the members' blocks side by
// side, which is all that training needs.
type moments struct {
	rows    int
	product [][]float64
	label   int // the column of labels, whose weight stays zero
}

func newMoments(rows, width, label int) *moments {
	m := &moments{rows: rows, product: make([][]float64, width), label: label}
	for i := range m.product {
		m.product[i] = make([]float64, width)
	}
	return m
}

// set takes a sum in fixed point.
func (m *moments) set(i, j int, sum int64) {
	mean := float64(sum) / (one * one) / float64(m.rows)
	m.product[i][j], m.product[j][i] = mean, mean
}

// setBlock takes the ownSums of the block whose first column is at offset.
func (m *moments) setBlock(offset, width int, triangle []int64) {
	for i := range width {
		for j := range i + 1 {
			m.set(offset+i, offset+j, triangle[triangleSize(i)+j])
		}
	}
}

// lossAndGradient uses the second-order approximation of the logistic loss (Hardy
// et al. 2017): for a margin z and a label y of ±1, ln 2 − yz/2 + z²/8. Its mean
// gradient is (XᵀXw/4 − Xᵀy/2)/n.
func (m *moments) lossAndGradient(gradient, weights []float64) (loss float64) {
	loss = math.Ln2
	for i, products := range m.product {
		if i == m.label {
			continue
		}
		var fit float64
		for j, weight := range weights {
			fit += products[j] * weight
		}
		gradient[i] = fit/4 - products[m.label]/2
		loss += weights[i] * (fit/8 - products[m.label]/2)
	}
	return loss
}

// descend takes one step on the weights for each round, and returns the loss after each.
func (m *moments) descend(ctx context.Context, weights []float64, rounds int, learningRate float64) ([]float64, error) {
	const roundingError = 1e-9
	gradient, losses := make([]float64, len(weights)), make([]float64, rounds)
	previous := m.lossAndGradient(gradient, weights)
	for round := range losses {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		largest := 0.0
		for i := range weights {
			weights[i] -= learningRate * gradient[i]
			largest = max(largest, math.Abs(weights[i]))
		}
		losses[round] = m.lossAndGradient(gradient, weights)
		// The loss is quadratic, so it rises only if the rate is over 8/λ for the top
		// eigenvalue λ of XᵀX/n. That is at most the trace, so the advice reveals nothing.
		if !(losses[round] <= previous+roundingError && largest < maxWeight) {
			return nil, fmt.Errorf("%w: learningRate %v is too large for these columns; %.2g or less is always stable",
				ErrDiverged, learningRate, 7/float64(len(weights)-1))
		}
		previous = losses[round]
	}
	return losses, nil
}
