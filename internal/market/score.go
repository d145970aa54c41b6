package market

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
)

// The forms of a score S.
const (
	// Product is Π value^weight.
	Product = "Product"
	// FLRNDP is exp(ε − ε_max)^weight × ln(samples_max / samples)^weight, that paper's Eq. 25.
	FLRNDP = "FLRNDP"
)

// The names of the attributes.
const (
	Samples = "samples"
	Epsilon = "epsilon"
)

const (
	// MaxWeight is the largest weight of an attribute.
	MaxWeight = 100
	// weightScale makes a weight whole: weights count to nine decimals.
	weightScale = 1e9
	// maxLogScore keeps a score within about 10^±100, and so the price within a float64.
	maxLogScore = 230
	// numberBits bounds the whole part of a number that a bid encrypts. The largest is ε_max − ε.
	numberBits = 20
)

// Score says what the buyer values in a bid.
type Score struct {
	Form string `json:"form"`
	// Attributes has no defaults: one that is left out plays no part in the score.
	Attributes []Attribute `json:"attributes"`
}

// Attribute gives the weight and the published bounds of one value in a bid.
type Attribute struct {
	Name string `json:"name"`
	// Weight is zero for an attribute that is only bounded.
	Weight float64  `json:"weight"`
	Min    *float64 `json:"min,omitempty"`
	Max    *float64 `json:"max,omitempty"`
}

// attribute returns the named attribute, or one with no weight and no bounds.
func (s Score) attribute(name string) Attribute {
	if i := s.index(name); i >= 0 {
		return s.Attributes[i]
	}
	return Attribute{}
}

func (s Score) index(name string) int {
	return slices.IndexFunc(s.Attributes, func(a Attribute) bool { return a.Name == name })
}

// bounds narrows a range to the bounds of the named attribute.
func (s Score) bounds(name string, low, high float64) (float64, float64) {
	a := s.attribute(name)
	if a.Min != nil {
		low = max(low, *a.Min)
	}
	if a.Max != nil {
		high = min(high, *a.Max)
	}
	return low, high
}

func (s Score) validate(maxEpsilon float64) error {
	if s.Form != Product && s.Form != FLRNDP {
		return fmt.Errorf("form: must be %s or %s, not %q", Product, FLRNDP, s.Form)
	}
	if len(s.Attributes) == 0 {
		return errors.New("attributes: must not be empty")
	}
	for i, a := range s.Attributes {
		if s.index(a.Name) != i {
			return fmt.Errorf("attributes[%d].name: %q is listed twice", i, a.Name)
		}
		if err := s.validateAttribute(a, maxEpsilon); err != nil {
			return fmt.Errorf("attributes[%d].%w", i, err)
		}
	}
	if s.Form == FLRNDP && s.attribute(Samples).Max == nil {
		return errors.New("attributes: the FLRNDP form needs a max for samples")
	}
	return nil
}

func (s Score) validateAttribute(a Attribute, maxEpsilon float64) error {
	floor, ceiling, limit := 1.0, float64(MaxSamples), math.MaxFloat64
	if a.Name == Epsilon {
		floor, ceiling, limit = MinEpsilon, maxEpsilon, epsilonLimit
	}
	switch {
	case a.Name != Samples && a.Name != Epsilon:
		return fmt.Errorf("name: must be %s or %s, not %q", Samples, Epsilon, a.Name)
	case !within(a.Weight, 0, MaxWeight):
		return fmt.Errorf("weight: must be between 0 and %d", MaxWeight)
	case a.Max != nil && !within(*a.Max, floor, limit):
		return fmt.Errorf("max: must be between %g and %g", floor, limit)
	}
	if low, high := s.bounds(a.Name, floor, ceiling); !within(low, floor, high) {
		return fmt.Errorf("min: must be at most %s, or no bid can meet it", decimal(high))
	}
	return nil
}

// numbers returns the fixed-point numbers that a bid encrypts: ln cost, and then
// −ln of each attribute's factor in the score. Their weighted sum is ln ρ, where
// ρ = cost / S. The terms must be within the job's bounds.
func (r Rules) numbers(t Terms) []*big.Int {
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
	if a.Name == Epsilon {
		value = fixedDecimal(t.Epsilon)
	}
	switch {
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

// weights has a whole weight for each of a bid's numbers. The first, the cost's,
// stands for 1, so it is also the denominator of the rest.
type weights []uint64

// weights returns the score's weights in lowest terms, which makes them cheap to
// apply to ciphertexts: the default 1 and 0.3 become 10, 10 and 3.
func (s Score) weights() weights {
	w := weights{weightScale}
	divisor := w[0]
	for _, a := range s.Attributes {
		whole := uint64(math.Round(a.Weight * weightScale))
		w = append(w, whole)
		for whole != 0 {
			divisor, whole = whole, divisor%whole
		}
	}
	for i := range w {
		w[i] /= divisor
	}
	return w
}

// sum does in the clear what the scorer does to ciphertexts.
func (w weights) sum(numbers []*big.Int) *big.Int {
	sum := new(big.Int)
	for i, number := range numbers {
		sum.Add(sum, new(big.Int).Mul(number, new(big.Int).SetUint64(w[i])))
	}
	return sum
}

// largestSum bounds the size of the sum of any valid bid.
func (w weights) largestSum() *big.Int {
	return w.sum(slices.Repeat([]*big.Int{fixedInt(1 << numberBits)}, len(w)))
}

// unscale turns a sum into ln ρ.
func (w weights) unscale(sum *big.Int) *big.Int {
	return new(big.Int).Quo(sum, new(big.Int).SetUint64(w[0]))
}

// appraisal is valid terms and what the score makes of them.
type appraisal struct {
	terms   Terms
	numbers []*big.Int
	sum     *big.Int   // of the numbers, weighted
	score   *big.Float // S
}

// appraise scores the terms, or says why the auction refuses them.
func (r Rules) appraise(t Terms) (appraisal, error) {
	if err := r.checkBounds(t); err != nil {
		return appraisal{}, err
	}
	w, numbers := r.Score.weights(), r.numbers(t)
	sum := w.sum(numbers)
	logScore := new(big.Int).Sub(numbers[0], w.unscale(sum))
	if logScore.CmpAbs(fixedInt(maxLogScore)) > 0 {
		return appraisal{}, errors.New("score: must be between 1e-100 and 1e100 under the job's weights")
	}
	return appraisal{terms: t, numbers: numbers, sum: sum, score: exp(logScore)}, nil
}
