package market

import (
	"math"
	"math/rand/v2"
)

// marketStream keeps the simulated market apart from other uses of a job's seed.
const marketStream = 0x6d61726b6574 // "market"

// Range is a closed interval.
type Range struct {
	Min float64 `json:"min"`
	Max float64 `json:"max"`
}

// at returns the point a fraction of the way through the range. The conversion
// forbids a fused multiply-add, so every machine draws the same market.
func (r Range) at(fraction float64) float64 { return r.Min + float64(fraction*(r.Max-r.Min)) }

// Simulation describes a market of synthetic bidders, who bid their true costs.
type Simulation struct {
	Epsilon Range `json:"epsilon"`
	// CostFactor is the range of θ, a client's cost per sample and per unit of ε.
	CostFactor       Range   `json:"costFactor"`
	OfferProbability float64 `json:"offerProbability"`
}

// Terms returns the terms of one client for each size. ε and θ are uniform in
// their ranges, and the cost is θ × (samples + ε). A client that makes offers
// names those of 1.25, 1.5 and 2 times its ε that are within the ceiling, at θ ×
// the increase. A client's terms do not depend on the clients after it.
func (s Simulation) Terms(seed int64, sizes []int, epsilonCeiling float64) []Terms {
	random := rand.New(rand.NewPCG(uint64(seed), marketStream))
	terms := make([]Terms, len(sizes))
	for i, samples := range sizes {
		epsilon := min(max(roundEpsilon(s.Epsilon.at(random.Float64())), s.Epsilon.Min), s.Epsilon.Max)
		costFactor := s.CostFactor.at(random.Float64())
		cost := func(amount float64) Money { return nearestMoney(min(costFactor*amount, MaxMoney.Float())) }
		terms[i] = Terms{Cost: cost(float64(samples) + epsilon), Epsilon: epsilon, Samples: samples}
		if random.Float64() >= s.OfferProbability {
			continue
		}
		for _, multiple := range []float64{1.25, 1.5, 2} {
			if larger := roundEpsilon(multiple * epsilon); larger <= epsilonCeiling {
				terms[i].Offers = append(terms[i].Offers, Offer{Epsilon: larger, ExtraCost: cost(larger - epsilon)})
			}
		}
	}
	return terms
}

func roundEpsilon(epsilon float64) float64 { return math.Round(epsilon*1000) / 1000 }
