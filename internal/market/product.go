package market

import "math/big"

// maxLogScore keeps a score within about 10^±100, and so the price within a float64.
const maxLogScore = 230

// productNumbers returns ln cost, and then −ln of each attribute's factor in a
// Product or FLRNDP score. Their weighted sum is ln ρ, where ρ = cost / S.
func (r Rules) productNumbers(t Terms) []*big.Int {
	numbers := []*big.Int{ln(fixedInt(int64(rankedCost(t))))}
	for _, a := range r.Score.Attributes {
		logFactor := r.logFactor(a, t)
		numbers = append(numbers, logFactor.Neg(logFactor))
	}
	return numbers
}

// rankedCost counts a cost of zero as one micro-unit, so that it has a logarithm.
func rankedCost(t Terms) Money { return max(t.Cost, 1) }

func (r Rules) logFactor(a Attribute, t Terms) *big.Int {
	value := fixedInt(int64(t.Samples))
	if a.Name != Samples {
		value = fixedDecimal(t.value(a.Name))
	}
	switch {
	case a.isNamed() && !a.counts():
		return new(big.Int) // It is only bounded, and may have no logarithm.
	case r.Score.Form == Product:
		return ln(value)
	case a.Name == Samples:
		return ln(ln(fixedQuo(fixedDecimal(*a.Max), value)))
	case a.Max != nil:
		return value.Sub(value, fixedDecimal(*a.Max))
	default:
		return value.Sub(value, fixedDecimal(r.MaxEpsilon))
	}
}
