package market

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
)

// The streams keep the simulated market apart from other uses of a job's seed, and
// a client's other terms the same whatever attributes it has.
const (
	marketStream    = 0x6d61726b6574 // "market"
	attributeStream = 0x6174747273   // "attrs"
)

// The strategies of simulated clients.
const (
	// Truthful clients bid their true costs.
	Truthful = "Truthful"
	// Equilibrium clients bid so that none can expect to gain by bidding otherwise.
	Equilibrium = "Equilibrium"
)

// Range is a closed interval.
type Range struct {
	Min float64 `json:"min"`
	Max float64 `json:"max"`
}

// at returns the point a fraction of the way through the range. The conversion
// forbids a fused multiply-add, so every machine draws the same market.
func (r Range) at(fraction float64) float64 { return r.Min + float64(fraction*(r.Max-r.Min)) }

func (r Range) clamp(x float64) float64 { return min(max(x, r.Min), r.Max) }

// Simulation describes a market of synthetic bidders.
type Simulation struct {
	Epsilon Range `json:"epsilon"`
	// CostFactor is the range of θ, a client's cost per sample and per unit of ε.
	CostFactor       Range   `json:"costFactor"`
	OfferProbability float64 `json:"offerProbability"`
	// Attributes has the ranges of named attributes. One that is left out spans its bounds in the score.
	Attributes map[string]Range `json:"attributes,omitempty"`
	// Strategy is Truthful if it is empty.
	Strategy string `json:"strategy,omitempty"`
	// SizeSigma is the deviation of the logarithms of the sizes, as Equilibrium
	// clients know it. If it is zero, they take that of the sizes themselves.
	SizeSigma float64 `json:"sizeSigma,omitempty"`
}

// simulated is what a synthetic client knows of itself.
type simulated struct {
	samples     int
	epsilon     float64
	costFactor  float64 // θ
	attributes  map[string]float64
	makesOffers bool
}

// Bids returns the terms that one client of each size bids under the rules. Under
// Threshold and SecondScore the true cost is the equilibrium, so both strategies
// agree. An error starts with the field's path in a job's spec.
func (s Simulation) Bids(rules Rules, seed int64, sizes []int) ([]Terms, error) {
	if err := rules.Validate(); err != nil {
		return nil, err
	}
	switch {
	case rules.Vertical:
		return nil, errors.New("simulation: must be left out of a vertical job, because simulated clients bring rows")
	case !slices.Contains([]string{"", Truthful, Equilibrium}, s.Strategy):
		return nil, fmt.Errorf("simulation.strategy: must be %s or %s, not %q", Truthful, Equilibrium, s.Strategy)
	}
	var err error
	if s.Attributes, err = s.attributeRanges(rules); err != nil {
		return nil, fmt.Errorf("simulation.attributes.%w", err)
	}
	if s.Strategy != Equilibrium || rules.Mechanism != FirstScore {
		return s.Terms(seed, sizes, rules.EpsilonCeiling()), nil
	}
	terms, err := s.equilibriumBids(rules, s.clients(seed, sizes))
	if err != nil {
		return nil, fmt.Errorf("simulation.strategy: no equilibrium is known, because %w", err)
	}
	return terms, nil
}

// attributeRanges returns a range for each of the score's named attributes.
func (s Simulation) attributeRanges(rules Rules) (map[string]Range, error) {
	if err := checkNames(s.Attributes, rules.Score.names()); err != nil {
		return nil, err
	}
	ranges := make(map[string]Range)
	for _, name := range rules.Score.names() {
		span, given := s.Attributes[name]
		if a := rules.Score.attribute(name); !given && (a.Min == nil || a.Max == nil) {
			return nil, fmt.Errorf("%s: is required, because the score does not give it both a min and a max", name)
		} else if !given {
			span.Min, span.Max = rules.bounds(name)
		}
		if err := rules.checkRange(name, span); err != nil {
			return nil, err
		}
		ranges[name] = span
	}
	return ranges, nil
}

// checkRange holds a range of an attribute to its bounds.
func (r Rules) checkRange(name string, span Range) error {
	if low, high := r.bounds(name); !within(span.Min, low, span.Max) || span.Max > high {
		return fmt.Errorf("%s: must be a range from low to high, within %s to %s", name, decimal(low), decimal(high))
	}
	return nil
}

// Terms returns the true terms of one client for each size. ε, θ and the attributes
// are uniform in their ranges. A client's terms do not depend on the clients after it.
func (s Simulation) Terms(seed int64, sizes []int, epsilonCeiling float64) []Terms {
	terms := make([]Terms, len(sizes))
	for i, c := range s.clients(seed, sizes) {
		terms[i] = c.terms(epsilonCeiling)
	}
	return terms
}

func (s Simulation) clients(seed int64, sizes []int) []simulated {
	random := rand.New(rand.NewPCG(uint64(seed), marketStream))
	forAttributes := rand.New(rand.NewPCG(uint64(seed), attributeStream))
	names := slices.Sorted(maps.Keys(s.Attributes))
	clients := make([]simulated, len(sizes))
	for i, samples := range sizes {
		c := simulated{samples: samples}
		c.epsilon = s.Epsilon.clamp(roundEpsilon(s.Epsilon.at(random.Float64())))
		c.costFactor = s.CostFactor.at(random.Float64())
		c.makesOffers = random.Float64() < s.OfferProbability
		if len(names) > 0 {
			c.attributes = make(map[string]float64, len(names))
		}
		for _, name := range names {
			span := s.Attributes[name]
			c.attributes[name] = span.clamp(span.at(forAttributes.Float64()))
		}
		clients[i] = c
	}
	return clients
}

// cost is θ × an amount of samples and ε.
func (c simulated) cost(amount float64) Money {
	return nearestMoney(min(c.costFactor*amount, MaxMoney.Float()))
}

// terms has the cost θ × (samples + ε). A client that makes offers names those of
// 1.25, 1.5 and 2 times its ε that are within the ceiling, at θ × the increase.
func (c simulated) terms(epsilonCeiling float64) Terms {
	terms := Terms{Cost: c.cost(float64(c.samples) + c.epsilon), Epsilon: c.epsilon, Samples: c.samples, Attributes: c.attributes}
	for _, multiple := range []float64{1.25, 1.5, 2} {
		if larger := roundEpsilon(multiple * c.epsilon); c.makesOffers && larger <= epsilonCeiling {
			terms.Offers = append(terms.Offers, Offer{Epsilon: larger, ExtraCost: c.cost(larger - c.epsilon)})
		}
	}
	return terms
}

func roundEpsilon(epsilon float64) float64 { return math.Round(epsilon*1000) / 1000 }
