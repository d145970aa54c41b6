package market

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// equilibriumBids returns the FirstScore bids of simulated clients. Each knows its
// own size, attributes and θ, the number of bidders, and how the others are drawn.
// A client of a size that the job refuses is no rival, and states its true terms.
func (s Simulation) equilibriumBids(rules Rules, clients []simulated) ([]Terms, error) {
	lowEpsilon, highEpsilon := rules.bounds(Epsilon)
	s.Epsilon = Range{max(s.Epsilon.Min, lowEpsilon), min(s.Epsilon.Max, highEpsilon)}
	switch err := rules.checkEquilibrium(); {
	case err != nil:
		return nil, err
	case rules.Negotiation != nil && s.OfferProbability > 0:
		return nil, errors.New("a client with offers may underbid to reach a bonus; leave out negotiation, or set offerProbability to 0")
	case !(s.CostFactor.Min < s.CostFactor.Max):
		return nil, errors.New("costFactor is one value, and the equilibrium needs costs that rivals do not know")
	case !(s.Epsilon.Min <= s.Epsilon.Max):
		return nil, errors.New("the job admits no ε in the simulation's range")
	}
	admitted := func(c simulated) bool { return rules.checkValue(Samples, float64(c.samples)) == nil }
	bidders := 0
	for _, c := range clients {
		if admitted(c) {
			bidders++
		}
	}

	names, sizeAt := rules.Score.names(), s.sizeQuantile(rules, clients)
	rival := simulated{attributes: make(map[string]float64)}
	strategy, err := rules.newEquilibrium(bidders, 1+len(names), func(costQuantile float64, point []float64) bidder {
		rival.costFactor, rival.samples = s.CostFactor.at(costQuantile), sizeAt(point[0])
		for i, name := range names {
			rival.attributes[name] = s.Attributes[name].at(point[1+i])
		}
		rival.epsilon = s.bestEpsilon(rules, rival)
		return rules.bidder(rival.terms(0))
	})
	if err != nil {
		return nil, err
	}

	terms := make([]Terms, len(clients))
	for i, c := range clients {
		c.epsilon = s.bestEpsilon(rules, c)
		terms[i] = c.terms(rules.EpsilonCeiling())
		if !admitted(c) {
			continue
		}
		if terms[i].Cost, _, err = strategy.bid(rules.bidder(terms[i])); err != nil {
			return nil, err
		}
	}
	return terms, nil
}

// sizeQuantile returns the quantile function of a rival's size: log-normal about
// the clients' mean size, and within the job's bounds.
func (s Simulation) sizeQuantile(rules Rules, clients []simulated) func(p float64) int {
	sizes, logs := make([]float64, len(clients)), make([]float64, len(clients))
	for i, c := range clients {
		sizes[i], logs[i] = float64(c.samples), math.Log(float64(max(1, c.samples)))
	}
	mean, sigma := stat.Mean(sizes, nil), cmp.Or(s.SizeSigma, stat.StdDev(logs, nil))
	if !(sigma > 1e-9) {
		return func(float64) int { return int(mean) }
	}
	size := distuv.LogNormal{Mu: math.Log(mean) - sigma*sigma/2, Sigma: sigma}
	low, high := rules.bounds(Samples)
	admitted := Range{size.CDF(low), size.CDF(high)}
	return func(p float64) int {
		return int(math.Round(Range{low, high}.clamp(size.Quantile(admitted.clamp(admitted.at(p))))))
	}
}

// bestEpsilon is SecMDGM's Eq. 17: the ε that maximises U − cost. It is the only
// attribute that a client is free to choose. U is linear in ε, up to where another
// term of a Minimum takes over, so the best ε is there or at an end of the range.
func (s Simulation) bestEpsilon(rules Rules, c simulated) float64 {
	a := rules.Score.attribute(Epsilon)
	if !a.counts() {
		return s.Epsilon.Min
	}
	at := func(epsilon float64) bidder {
		c.epsilon = epsilon
		return rules.bidder(c.terms(0))
	}
	slope := a.Weight / (*a.Max - *a.Min) * rules.MaxPayment.Float() / rules.CostWeight
	enough := s.Epsilon.Min + (at(s.Epsilon.Max).utility-at(s.Epsilon.Min).utility)/slope
	choices := []float64{s.Epsilon.Min, s.Epsilon.clamp(math.Floor(enough*1000) / 1000), s.Epsilon.clamp(math.Ceil(enough*1000) / 1000)}
	return slices.MaxFunc(choices, func(x, y float64) int { return cmp.Compare(at(x).surplus(), at(y).surplus()) })
}
