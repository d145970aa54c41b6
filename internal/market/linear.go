package market

import (
	"math/big"
	"slices"
)

// A score auction ranks by S − costWeight × cost / maxPayment. That is the order of
// U − cost (SecMDGM Eq. 15), where U = S × maxPayment / costWeight is the score as
// money. The package ranks in this form, in micro-units, where a cost is exact.

// linearNumbers returns numbers whose weighted sum is cost − U. After the cost, a
// Linear score has −maxPayment × (value − min) / (max − min) for each attribute,
// which does not depend on the weights. No sum of ciphertexts gives a Minimum, so
// there the bidder applies the weights and sends only the smallest term.
func (r Rules) linearNumbers(t Terms) []*big.Int {
	cost, w := fixedInt(int64(t.Cost)), r.attributeWeights()
	var numbers []*big.Int
	for i, a := range r.Score.Attributes {
		low, value, span := exactDecimal(*a.Min), exactDecimal(t.value(a.Name)), exactDecimal(*a.Max)
		value.Quo(value.Sub(value, low), span.Sub(span, low))
		number := fixedRat(value.Mul(value, big.NewRat(-int64(r.MaxPayment), 1)))
		if r.Score.Form == Linear {
			numbers = append(numbers, number)
		} else if a.counts() {
			numbers = append(numbers, number.Mul(number, new(big.Int).SetUint64(w[1+i])))
		}
	}
	if r.Score.Form == Minimum {
		return []*big.Int{cost, slices.MaxFunc(numbers, (*big.Int).Cmp)}
	}
	return slices.Insert(numbers, 0, cost)
}

// linearScore turns a fixed-point U back into S.
func (r Rules) linearScore(utility *big.Int) *big.Float {
	score := newFloat().SetInt(utility)
	score.Mul(score, newFloat().SetUint64(wholeWeight(r.CostWeight)))
	score.Quo(score, newFloat().Mul(moneyFloat(r.MaxPayment), big.NewFloat(weightScale)))
	return score.SetMantExp(score, -fractionBits)
}
