package market

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/fedauction/fedauction/internal/learn/dataset"
)

const (
	// A mean over this many markets is normal, so a check at five standard errors
	// fails falsely for under one seed in a million.
	deviationMarkets = 20_000
	standardErrors   = 5
	meanSize         = 600
)

var marginScales = [...]float64{0.5, 0.8, 0.9, 1, 1.1, 1.25, 2}

// profits has, for each scale of the equilibrium margin, what the small and the
// large clients of each market would earn. The kinds are kept apart so that a gain
// for one cannot hide in a loss for the other.
type profits [len(marginScales)][2][deviationMarkets]float64

// add lets each client in turn scale its margin, while the others keep theirs.
func (p *profits) add(seed int64, rules Rules, clients []simulated, bids []Terms) {
	ranks := make([]float64, len(bids))
	for i, bid := range bids {
		ranks[i] = rules.bidder(bid).surplus()
	}
	best := slices.Sorted(slices.Values(ranks))[len(ranks)-2:]
	for i, c := range clients {
		rival := best[1]
		if rival == ranks[i] {
			rival = best[0]
		}
		margin := (bids[i].Cost - c.cost(float64(c.samples)+bids[i].Epsilon)).Float()
		for k, scale := range marginScales {
			if ranks[i]-(scale-1)*margin > rival {
				p[k][min(1, c.samples/meanSize)][seed] += scale * margin
			}
		}
	}
}

// gain returns what a scale adds to the profit of one kind, and the noise in that, as shares of the profit.
func (p *profits) gain(scale, kind int) (gain, noise float64) {
	kept := p[slices.Index(marginScales[:], 1)][kind][:]
	gains := slices.Clone(p[scale][kind][:])
	for i := range gains {
		gains[i] -= kept[i]
	}
	mean, deviation := stat.MeanStdDev(gains, nil)
	profit := stat.Mean(kept, nil)
	return mean / profit, standardErrors * deviation / math.Sqrt(deviationMarkets) / profit
}

// sharedSizes are those of a job, whose clients share one data set.
func sharedSizes(bidders int, sigma float64, seed int64) []int {
	return must(dataset.Sizes(meanSize*bidders, bidders, sigma, seed))
}

func independentSizes(bidders int, sigma float64, seed int64) []int {
	size := distuv.LogNormal{Mu: math.Log(meanSize) - sigma*sigma/2, Sigma: sigma, Src: rand.NewPCG(uint64(seed), 8)}
	sizes := make([]int, bidders)
	for i := range sizes {
		sizes[i] = min(int(math.Round(size.Rand())), 2500)
	}
	return sizes
}

func TestDeviatingFromTheEquilibriumDoesNotPay(t *testing.T) {
	for _, test := range []struct {
		form    string
		bidders int
		sizes   func(bidders int, sigma float64, seed int64) []int
		// Among few clients that share a data set, a client's size tells it something of the others'.
		allowedGain float64
	}{
		{Linear, 2, independentSizes, 0},
		{Minimum, 2, independentSizes, 0},
		{Minimum, 5, independentSizes, 0},
		{Linear, 2, sharedSizes, 0},
		{Linear, 5, sharedSizes, 0},
		{Linear, 20, sharedSizes, 0},
		{Minimum, 2, sharedSizes, 0.1},
		{Minimum, 5, sharedSizes, 0.02},
		{Minimum, 20, sharedSizes, 0},
	} {
		rules, simulation := strategicMarket()
		rules.Score.Form = test.form
		// Markets with the same mean size have the same equilibrium, so it is solved once.
		strategy := must(simulation.equilibrium(rules, simulation.clients(0, sharedSizes(test.bidders, simulation.SizeSigma, 0))))
		var earned profits
		for seed := range int64(deviationMarkets) {
			clients := simulation.clients(seed, test.sizes(test.bidders, simulation.SizeSigma, seed))
			earned.add(seed, rules, clients, must(simulation.bidsUnder(rules, strategy, clients)))
		}
		for k, scale := range marginScales {
			for kind, name := range []string{"small", "large"} {
				gain, noise := earned.gain(k, kind)
				t.Logf("%s, %d bidders: %s clients gain %.1f%% ± %.1f%% by %v times the margin", test.form, test.bidders, name, 100*gain, 100*noise, scale)
				// Small clients win often enough in every market here for a far deviation to show as a loss.
				if mustLose := kind == 0 && (scale == 0.5 || scale == 2); !(gain <= test.allowedGain+noise) || mustLose && gain > -noise {
					t.Errorf("%s, %d bidders: %s clients gain %v ± %v by %v times the margin", test.form, test.bidders, name, gain, noise, scale)
				}
			}
		}
	}
}
