package market

import (
	"cmp"
	"fmt"
	"strconv"
)

// Limits on the terms of any bid.
const (
	MinEpsilon = 0.01
	MaxSamples = 1_000_000_000
	MaxOffers  = 16
)

// ID names a bid, and the client behind it.
type ID struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// String returns "namespace/name".
func (id ID) String() string { return id.Namespace + "/" + id.Name }

// Compare orders by namespace and then by name.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Namespace, other.Namespace), cmp.Compare(id.Name, other.Name))
}

// Terms is what a bid says. Cost and ε are for the whole job.
type Terms struct {
	Cost    Money   `json:"cost"`
	Epsilon float64 `json:"epsilon"`
	Samples int     `json:"samples"`
	Offers  []Offer `json:"offers,omitempty"`
}

// Offer is a binding promise to accept a larger ε for an extra cost.
type Offer struct {
	Epsilon   float64 `json:"epsilon"`
	ExtraCost Money   `json:"extraCost"`
}

// Check reports why the auction would refuse the terms, or why they are unsafe
// for the bidder. The rules must be valid. The message starts with the field and
// names only what the job has published, because it ends up in statuses and reports.
func (r Rules) Check(t Terms) error {
	if _, err := r.appraise(t); err != nil {
		return err
	}
	if r.Delta >= 1/float64(t.Samples) {
		return fmt.Errorf("samples: must be below 1/δ, where the job's δ is %g, or the guarantee allows whole records to leak", r.Delta)
	}
	return nil
}

// checkBounds holds each field of the terms to the job's published bounds.
func (r Rules) checkBounds(t Terms) error {
	if !within(t.Cost, 0, r.Cap()) {
		return fmt.Errorf("cost: must be between 0 and the job's cap of %s", r.Cap())
	}
	lowEpsilon, highEpsilon := r.Score.bounds(Epsilon, MinEpsilon, r.MaxEpsilon)
	if !within(t.Epsilon, lowEpsilon, highEpsilon) {
		return fmt.Errorf("epsilon: must be between %s and %s", decimal(lowEpsilon), decimal(highEpsilon))
	}
	lowSamples, highSamples := r.Score.bounds(Samples, 1, MaxSamples)
	if !within(float64(t.Samples), lowSamples, highSamples) {
		return fmt.Errorf("samples: must be between %s and %s", decimal(lowSamples), decimal(highSamples))
	}
	if limit := r.Score.attribute(Samples).Max; r.Score.Form == FLRNDP && float64(t.Samples) == *limit {
		return fmt.Errorf("samples: must be below %s, where the FLRNDP score is zero", decimal(*limit))
	}
	if len(t.Offers) > MaxOffers {
		return fmt.Errorf("offers: must have at most %d entries", MaxOffers)
	}
	for i, offer := range t.Offers {
		if offer.Epsilon == t.Epsilon || !within(offer.Epsilon, t.Epsilon, highEpsilon) {
			return fmt.Errorf("offers[%d].epsilon: must be above the bid's epsilon and at most %s", i, decimal(highEpsilon))
		}
		if !within(offer.ExtraCost, 0, MaxMoney) {
			return fmt.Errorf("offers[%d].extraCost: %w", i, errMoneyRange)
		}
	}
	return nil
}

// decimal returns the shortest decimal that reads back as x, which is how a person wrote it.
func decimal(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
