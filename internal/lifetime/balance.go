package lifetime

import (
	"math"
	"sort"

	"github.com/fedauction/fedauction/internal/learn/accountant"
)

const (
	// steps is how many values a balance tells apart per unit of ε.
	steps = 1e4
	// minCeiling is the smallest ε that a bid can have.
	minCeiling = 0.01
)

// Balance is a book in terms of ε at a budget's δ, to four decimals.
type Balance struct {
	// Spent is the ε of the charges, and Reserved what the holds could add to it.
	Spent, Reserved float64
	// Left is the largest ceiling that Reserve has room for, or 0.
	Left float64
	// Capacity is the divergence that the budget allows. It is overdrawn only if it was lowered.
	Capacity  float64
	Overdrawn bool
}

// Balance returns where a budget stands.
func (b *Book) Balance(budget Budget) Balance {
	order, taken := b.order(budget), b.Spent+b.Held()
	inSteps := func(rdp float64) float64 { return math.Ceil(accountant.EpsilonAt(order, rdp, budget.Delta) * steps) }
	balance := Balance{Spent: inSteps(b.Spent) / steps, Reserved: (inSteps(taken) - inSteps(b.Spent)) / steps, Capacity: budget.capacity(order)}
	balance.Overdrawn = taken > balance.Capacity
	fitting := sort.Search(int(math.Ceil(budget.Epsilon*steps)), func(i int) bool {
		return budget.reservation(order, float64(i+1)/steps) > balance.Capacity-taken
	})
	if left := float64(fitting) / steps; left >= minCeiling {
		balance.Left = left
	}
	return balance
}
