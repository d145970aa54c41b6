package market

import "fmt"

// CheckCeiling reports whether terms could be contracted above the binding's ceiling. Like
// Rules.Check, its message starts with the field and gives only a public value.
func (b Binding) CheckCeiling(t Terms) error {
	if b.Ceiling == 0 {
		return nil
	}
	above := func(field string) error {
		return fmt.Errorf("%s: must be at most spec.privacyBudget.maxEpsilon, which is %s", field, decimal(b.Ceiling))
	}
	if t.Epsilon > b.Ceiling {
		return above(Epsilon)
	}
	for i, offer := range t.Offers {
		if offer.Epsilon > b.Ceiling {
			return above(fmt.Sprintf("offers[%d].epsilon", i))
		}
	}
	return nil
}
