package market

import (
	"strings"
	"testing"
)

// Sealing does not know the ceiling here, as it would not for a bidder who ignores it.
func TestSealedTermsAboveTheCeilingAreRefused(t *testing.T) {
	for ceiling, field := range map[float64]string{3.9: "epsilon:", 4: "offers[0].epsilon:", 7.9: "offers[1].epsilon:", 8: ""} {
		bids := sealBids(t, smallKey(), hospitalRules(), hospitalTerms())
		bids[0].Binding.Ceiling = ceiling
		result := clearBids(t, smallKey(), hospitalRules(), 1, bids)
		won := false
		for _, contract := range result.Winners {
			won = won || contract.Client == clientID(0)
		}
		refused := len(result.Refused) == 1 && result.Refused[0].Client == clientID(0) && strings.HasPrefix(result.Refused[0].Reason, field)
		if won != (field == "") || refused == won || len(result.Winners) < 2 {
			t.Errorf("a ceiling of %g gives %+v", ceiling, result)
		}
	}
}
