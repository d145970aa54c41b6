package market

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// equilibriumBids returns the FirstScore bids of simulated clients.
func (s Simulation) equilibriumBids(rules Rules, clients []simulated) ([]Terms, error) {
	strategy, err := s.equilibrium(rules, clients)
	if err != nil {
		return nil, err
	}
	return s.bidsUnder(rules, strategy, clients)
}

func (s Simulation) bidsUnder(rules Rules, strategy equilibrium, clients []simulated) (terms []Terms, err error) {
	terms = make([]Terms, len(clients))
	for i, c := range clients {
		c.epsilon = s.bestEpsilon(rules, c)
		terms[i] = c.terms(rules.EpsilonCeiling())
		if !rules.admits(c) {
			continue
		}
		if terms[i].Cost, _, err = strategy.bid(rules.bidder(terms[i])); err != nil {
			return nil, err
		}
	}
	return terms, nil
}

// admits is false for a client of a size that the job refuses. It is no rival, and states its true cost.
func (r Rules) admits(c simulated) bool { return r.checkValue(Samples, float64(c.samples)) == nil }

// equilibrium solves the market of clients that each know their own size, attributes
// and θ, the number of bidders, and how the others are drawn.
func (s Simulation) equilibrium(rules Rules, clients []simulated) (equilibrium, error) {
	epsilons := s.epsilons(rules)
	switch err := rules.checkEquilibrium(); {
	case err != nil:
		return equilibrium{}, err
	case rules.Negotiation != nil && s.OfferProbability > 0:
		return equilibrium{}, errors.New("a client with offers may underbid to reach a bonus; leave out negotiation, or set offerProbability to 0")
	case !(0 <= s.CostFactor.Min && s.CostFactor.Min < s.CostFactor.Max):
		return equilibrium{}, errors.New("it needs costs that rivals do not know, so costFactor must range from a lower value to a higher one")
	case !(epsilons.Min <= epsilons.Max):
		return equilibrium{}, errors.New("the job admits no ε in the simulation's range")
	}
	bidders := 0
	for _, c := range clients {
		if rules.admits(c) {
			bidders++
		}
	}
	names, sizeAt := rules.Score.names(), s.sizeQuantile(rules, clients)
	rival := simulated{attributes: make(map[string]float64)}
	return rules.newEquilibrium(bidders, 1+len(names), func(costQuantile float64, point []float64) bidder {
		rival.costFactor, rival.samples = s.CostFactor.at(costQuantile), sizeAt(point[0])
		for i, name := range names {
			rival.attributes[name] = s.Attributes[name].at(point[1+i])
		}
		rival.epsilon = s.bestEpsilon(rules, rival)
		return rules.bidder(rival.terms(0))
	})
}

// epsilons returns the part of the simulation's range of ε that the job admits.
func (s Simulation) epsilons(rules Rules) Range {
	low, high := rules.bounds(Epsilon)
	return Range{max(s.Epsilon.Min, low), min(s.Epsilon.Max, high)}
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
	a, epsilons := rules.Score.attribute(Epsilon), s.epsilons(rules)
	if !a.counts() {
		return epsilons.Min
	}
	at := func(epsilon float64) bidder {
		c.epsilon = epsilon
		return rules.bidder(c.terms(0))
	}
	slope := a.Weight / (*a.Max - *a.Min) * rules.MaxPayment.Float() / rules.CostWeight
	enough := epsilons.Min + (at(epsilons.Max).utility-at(epsilons.Min).utility)/slope
	choices := []float64{epsilons.Min, epsilons.clamp(math.Floor(enough*1000) / 1000), epsilons.clamp(math.Ceil(enough*1000) / 1000)}
	return slices.MaxFunc(choices, func(x, y float64) int { return cmp.Compare(at(x).surplus(), at(y).surplus()) })
}
