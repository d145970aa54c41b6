package market

import (
	"math"
	"reflect"
	"slices"
	"testing"
)

func TestSimulatedTerms(t *testing.T) {
	const clients = 4000
	simulation := Simulation{Epsilon: Range{3, 8}, CostFactor: Range{0.5, 1}, OfferProbability: 0.25}
	rules, sizes := plainRules(MaxMoney), slices.Repeat([]int{1, 600}, clients/2)
	terms := simulation.Terms(1, sizes, rules.EpsilonCeiling())

	var epsilonMean, costFactorMean, offering float64 // each scaled to [0, 1]
	for i, bid := range terms {
		costFactor := bid.Cost.Float() / (float64(bid.Samples) + bid.Epsilon)
		if err := rules.Check(bid); err != nil || bid.Samples != sizes[i] || !within(bid.Epsilon, 3, 8) ||
			bid.Epsilon != math.Round(bid.Epsilon*1000)/1000 || !within(costFactor, 0.5-1e-6, 1+1e-6) {
			t.Fatalf("client %d: %+v, %v", i, bid, err)
		}
		epsilonMean += (bid.Epsilon - 3) / 5 / clients
		costFactorMean += (costFactor - 0.5) / 0.5 / clients
		if len(bid.Offers) == 0 {
			continue
		}
		offering += 1.0 / clients
		multiples := slices.DeleteFunc([]float64{1.25, 1.5, 2}, func(m float64) bool { return m*bid.Epsilon >= 10.0005 })
		if !slices.EqualFunc(bid.Offers, multiples, func(offer Offer, multiple float64) bool {
			return math.Abs(offer.Epsilon-multiple*bid.Epsilon) < 0.00051 &&
				math.Abs(offer.ExtraCost.Float()-costFactor*(offer.Epsilon-bid.Epsilon)) < 2e-6
		}) {
			t.Fatalf("client %d: %+v", i, bid)
		}
	}
	// By Hoeffding's inequality, a sound generator fails each check for at most one seed in 10⁹.
	tolerance := math.Sqrt(math.Log(2/1e-9) / (2 * clients))
	if math.Abs(epsilonMean-0.5) > tolerance || math.Abs(costFactorMean-0.5) > tolerance || math.Abs(offering-0.25) > tolerance {
		t.Errorf("means of %v, %v and %v", epsilonMean, costFactorMean, offering)
	}

	if !reflect.DeepEqual(simulation.Terms(1, sizes[:10], 10), terms[:10]) || reflect.DeepEqual(simulation.Terms(2, sizes[:10], 10), terms[:10]) {
		t.Error("the market must follow from the seed alone")
	}
}

func TestRoundingKeepsEpsilonInItsRange(t *testing.T) {
	simulation := Simulation{Epsilon: Range{1.2346, 1.2346}, CostFactor: Range{1, 1}}
	if got := simulation.Terms(1, []int{10}, 1.2346)[0]; !reflect.DeepEqual(got, Terms{Cost: 11_234600, Epsilon: 1.2346, Samples: 10}) {
		t.Errorf("got %+v", got)
	}
}
