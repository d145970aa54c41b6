package market

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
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
	// Attributes has a value for each named attribute of the job's score, and no other.
	Attributes map[string]float64 `json:"attributes,omitempty"`
}

// value returns an attribute of any kind.
func (t Terms) value(name string) float64 {
	switch name {
	case Samples:
		return float64(t.Samples)
	case Epsilon:
		return t.Epsilon
	default:
		return t.Attributes[name]
	}
}

// Offer is a binding promise to accept a larger ε for an extra cost.
type Offer struct {
	Epsilon   float64 `json:"epsilon"`
	ExtraCost Money   `json:"extraCost"`
}

// Check reports why the auction would refuse the terms, or why they are unsafe
// for the bidder. The rules must be valid. The message starts with the field and
// gives no value but those that the job has published, because it ends up in statuses and reports.
func (r Rules) Check(t Terms) error {
	if _, err := r.appraise(t); err != nil {
		return err
	}
	if !r.Vertical && r.Delta >= 1/float64(t.Samples) {
		return fmt.Errorf("samples: must be below 1/δ, where the job's δ is %g, or the guarantee allows whole records to leak", r.Delta)
	}
	return nil
}

// checkBounds holds each field of the terms to the job's published bounds.
func (r Rules) checkBounds(t Terms) error {
	if limit := r.publishedCap(); !within(t.Cost, 0, limit) {
		return fmt.Errorf("cost: must be between 0 and the job's cap of %s", limit)
	}
	if err := r.checkPrivacy(t); err != nil {
		return err
	}
	if err := r.checkSamples(t); err != nil {
		return err
	}
	return r.checkAttributes(t.Attributes)
}

// checkValue holds one attribute to its bounds.
func (r Rules) checkValue(name string, value float64) error {
	if low, high := r.bounds(name); !within(value, low, high) {
		return fmt.Errorf("%s: must be between %s and %s", name, decimal(low), decimal(high))
	}
	return nil
}

func (r Rules) checkSamples(t Terms) error {
	if r.Vertical && t.Samples == 0 && r.Score.index(Samples) < 0 {
		return nil
	}
	if limit := r.Score.attribute(Samples).Max; r.Score.Form == FLRNDP && float64(t.Samples) == *limit {
		return fmt.Errorf("samples: must be below %s, where the FLRNDP score is zero", decimal(*limit))
	}
	return r.checkValue(Samples, float64(t.Samples))
}

func (r Rules) checkAttributes(values map[string]float64) error {
	if err := checkNames(values, r.Score.names()); err != nil {
		return fmt.Errorf("attributes.%w", err)
	}
	for _, name := range r.Score.names() {
		value, given := values[name]
		if !given {
			return fmt.Errorf("attributes.%s: is required, because the job scores it", name)
		}
		if err := r.checkValue(name, value); err != nil {
			return fmt.Errorf("attributes.%w", err)
		}
	}
	return nil
}

// checkNames refuses a key that is not among the scored names, since it is likely a typo.
func checkNames[V any](given map[string]V, scored []string) error {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch {
		case slices.Contains(scored, name):
		case name == Samples || name == Epsilon:
			return fmt.Errorf("%s: is a field of its own, not a named attribute", name)
		default:
			return fmt.Errorf("%.*s: the job scores no such attribute; it has %s",
				maxNameLength, name, cmp.Or(strings.Join(scored, ", "), "no named attributes"))
		}
	}
	return nil
}

// checkPrivacy checks the ε and the offers.
func (r Rules) checkPrivacy(t Terms) error {
	switch {
	case r.Vertical && t.Epsilon != 0:
		return errors.New("epsilon: must be left out, because a vertical job adds no noise and promises no ε")
	case r.Vertical && len(t.Offers) > 0:
		return errors.New("offers: must be left out, because a vertical job has no ε to bargain over")
	case r.Vertical:
		return nil
	}
	if err := r.checkValue(Epsilon, t.Epsilon); err != nil {
		return err
	}
	highEpsilon := r.EpsilonCeiling()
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
