package market

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
)

// In SecMDGM bidders differ only in a cost parameter θ. Here they also differ in
// attributes that their data fixes. All that matters of a bidder is then its surplus
// v = U − cost, and FirstScore is a first-price auction in v (Asker and Cantillon,
// "Properties of scoring auctions", 2008). If the N surpluses are independent with
// distribution G, each bidder asks for its cost plus the margin
//
//	∫ (G(t) / G(v))^(N−1) dt, over t up to v.
//
// Where only θ differs, G(v(θ)) = 1 − F(θ) and dv = −c_θ dθ, which gives Eq. 18.

// quadraturePoints is how many bidders stand for the distribution of a rival.
const quadraturePoints = 1 << 15

// strides has a prime for each attribute. The multiples of their roots fill a cube evenly.
var strides = [MaxAttributes + 2]float64{2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61}

// bidder is a true cost and a utility (U), in whole units of money.
type bidder struct{ cost, utility float64 }

func (b bidder) surplus() float64 { return b.utility - b.cost }

// utility is U in whole units and in floating point, for weighing thousands of
// possible rivals. value gives the i-th attribute of the score.
func (r Rules) utility(value func(i int, name string) float64) float64 {
	sum, least := 0.0, math.Inf(1)
	for i, a := range r.Score.Attributes {
		if a.counts() {
			term := a.Weight * (value(i, a.Name) - *a.Min) / (*a.Max - *a.Min)
			sum, least = sum+term, min(least, term)
		}
	}
	if r.Score.Form == Minimum {
		sum = least
	}
	return sum * r.MaxPayment.Float() / r.CostWeight
}

func (r Rules) bidder(t Terms) bidder {
	return bidder{t.Cost.Float(), r.utility(func(_ int, name string) float64 { return t.value(name) })}
}

// checkEquilibrium says which premise of the equilibrium FirstScore rules break.
func (r Rules) checkEquilibrium() error {
	switch {
	case r.MaxWinners > 1:
		return fmt.Errorf("the auction takes up to %d winners, and the equilibrium holds for one", r.MaxWinners)
	case r.Score.SecretWeights:
		return errors.New("the weights are secret, so a bidder cannot tell how it compares with its rivals")
	}
	return nil
}

// equilibrium is the bidding strategy of one market. G rises linearly, by equal
// steps, from each of its surpluses to the next.
type equilibrium struct {
	bidders   float64   // N
	surpluses []float64 // ascending
	margins   []float64 // at each of the surpluses
	cap       Money
}

// newEquilibrium solves a market. rival maps a quantile of the cost, and a point of
// the unit cube with that many dimensions, to a bidder; both are uniform.
//
// The quantiles are an even grid and the points Richtmyer's sequence. So G is
// exact where only a uniform cost differs, and otherwise good to about 1/1000.
func (r Rules) newEquilibrium(bidders, dimensions int, rival func(costQuantile float64, point []float64) bidder) (equilibrium, error) {
	if bidders < 2 {
		return equilibrium{}, errors.New("a bidder without rivals would ask for the whole cap")
	}
	rivals, point := make([]bidder, quadraturePoints), make([]float64, dimensions)
	for i := range rivals {
		for d := range point {
			_, point[d] = math.Modf(float64(i+1) * math.Sqrt(strides[d]))
		}
		rivals[i] = rival(float64(i)/(quadraturePoints-1), point)
	}
	slices.SortFunc(rivals, func(a, b bidder) int { return cmp.Compare(a.surplus(), b.surplus()) })

	e := equilibrium{bidders: float64(bidders), cap: r.Cap()}
	for i, b := range rivals {
		margin := 0.0
		if i > 0 {
			margin = e.marginAbove(i-1, 1, b.surplus())
		}
		if _, err := e.price(b.cost, margin); err != nil {
			return equilibrium{}, err
		}
		e.surpluses, e.margins = append(e.surpluses, b.surplus()), append(e.margins, margin)
	}
	return e, nil
}

// marginAbove carries the margin from the i-th surplus to a higher one, at which G
// has risen by a fraction of a step. A power of a linear G integrates exactly.
func (e equilibrium) marginAbove(i int, fraction, surplus float64) float64 {
	rise := fraction / (float64(i) + fraction) // 1 − G(surpluses[i]) / G(surplus)
	logRatio := math.Log1p(-rise)
	meanPower := -math.Expm1(e.bidders*logRatio) / (e.bidders * rise)
	return e.margins[i]*math.Exp((e.bidders-1)*logRatio) + (surplus-e.surpluses[i])*meanPower
}

// bid returns the cost that a bidder should state, and its chance of winning.
func (e equilibrium) bid(b bidder) (cost Money, chance float64, err error) {
	surplus, last := b.surplus(), len(e.surpluses)-1
	var margin float64
	switch above, _ := slices.BinarySearch(e.surpluses, surplus); {
	case above > last: // It need only match the bid of the strongest possible rival.
		margin, chance = e.margins[last]+surplus-e.surpluses[last], 1
	case above > 0:
		i := above - 1
		fraction := (surplus - e.surpluses[i]) / (e.surpluses[above] - e.surpluses[i])
		margin, chance = e.marginAbove(i, fraction, surplus), math.Pow((float64(i)+fraction)/float64(last), e.bidders-1)
	}
	cost, err = e.price(b.cost, margin)
	return cost, chance, err
}

// price refuses a bid above the cap: a cap that binds any possible bidder changes what all should bid.
func (e equilibrium) price(cost, margin float64) (Money, error) {
	if price := nearestMoney(min(cost+margin, aboveAnyCap.Float())); price <= e.cap {
		return price, nil
	}
	return 0, fmt.Errorf("the cap of %s binds: some bidders would ask for more", e.cap)
}
