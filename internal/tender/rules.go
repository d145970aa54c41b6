package tender

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/internal/market"
)

// rulesOf returns a job's market rules. A simulation passes its clients' sizes, the largest of
// which stands in for the bound that the FLRNDP score needs.
func rulesOf(spec *v1alpha1.JobSpec, sizes []int) (market.Rules, error) {
	var amounts amounts
	rules := market.Rules{
		Budget:     amounts.read("spec.budget", spec.Budget),
		MaxPayment: amounts.read("spec.auction.maxPayment", spec.Auction.MaxPayment),
		MaxEpsilon: float64(spec.Privacy.MaxEpsilon),
		Delta:      spec.Privacy.Delta,
		Score:      scoreOf(spec.Auction.Score, sizes),
	}
	if n := spec.Negotiation; n != nil {
		rules.Negotiation = &market.Negotiation{
			Budget:        amounts.read("spec.negotiation.budget", n.Budget),
			BuyerPatience: float64(n.BuyerPatience), ClientPatience: float64(n.ClientPatience), ValuePerScore: n.ValuePerScore,
		}
	}
	if amounts.err != nil {
		return market.Rules{}, amounts.err
	}
	if err := rules.Validate(); err != nil {
		return market.Rules{}, fmt.Errorf("spec.auction: %w", err)
	}
	return rules, nil
}

func scoreOf(score v1alpha1.Score, sizes []int) market.Score {
	defaults := []market.Attribute{{Name: market.Samples, Weight: 1}, {Name: market.Epsilon, Weight: 0.3}}
	if score.Form == market.FLRNDP {
		defaults[0].Weight, defaults[1].Weight = 0.4, 0.6
	}
	weighted := slices.ContainsFunc(score.Attributes, func(a v1alpha1.Attribute) bool { return a.Weight != nil })
	result := market.Score{Form: score.Form}
	for _, attribute := range defaults {
		i := slices.IndexFunc(score.Attributes, func(a v1alpha1.Attribute) bool { return a.Name == attribute.Name })
		if i >= 0 {
			given := score.Attributes[i]
			attribute.Weight = *cmp.Or(given.Weight, &attribute.Weight)
			attribute.Min, attribute.Max = given.Min, given.Max
		} else if weighted {
			attribute.Weight = 0
		}
		if score.Form == market.FLRNDP && attribute.Name == market.Samples && attribute.Max == nil && len(sizes) > 0 {
			attribute.Max = new(float64(slices.Max(sizes)))
		}
		result.Attributes = append(result.Attributes, attribute)
	}
	return result
}

// TermsOf converts a bid's clear terms. An error starts with the field within them.
func TermsOf(t *v1alpha1.Terms) (market.Terms, error) {
	var amounts amounts
	terms := market.Terms{Cost: amounts.read("cost", t.Cost), Epsilon: float64(t.Epsilon), Samples: int(t.Samples)}
	for i, offer := range t.Offers {
		terms.Offers = append(terms.Offers, market.Offer{
			Epsilon:   float64(offer.Epsilon),
			ExtraCost: amounts.read(fmt.Sprintf("offers[%d].extraCost", i), offer.ExtraCost),
		})
	}
	return terms, amounts.err
}

// amounts converts several amounts and keeps the first error.
type amounts struct{ err error }

func (a *amounts) read(field string, amount v1alpha1.Amount) market.Money {
	money, err := market.MoneyFromFloat(float64(amount))
	if err != nil && a.err == nil {
		a.err = fmt.Errorf("%s: %w", field, err)
	}
	return money
}
