package tender

import (
	"strings"
	"testing"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/internal/market"
)

// Seals that were made before rest on these texts.
func TestBindingCoversAPrivacyBudgetOnlyWhenThereIsOne(t *testing.T) {
	in, bid := new(Invitation), &v1alpha1.ClientBid{Spec: v1alpha1.BidSpec{Data: v1alpha1.DataSource{Builtin: "digits"}}}
	if got := in.binding(bid); got.Source != `{"builtin":"digits"}` || got.Ceiling != 0 {
		t.Errorf("without a budget: %+v", got)
	}
	bid.Spec.PrivacyBudget = &v1alpha1.BudgetReference{Name: "records", MaxEpsilon: 3}
	if got := in.binding(bid); got.Source != "{\"builtin\":\"digits\"}\nprivacyBudget \"records\" 0x1.8p+01" || got.Ceiling != 3 {
		t.Errorf("with a budget: %+v", got)
	}
}

func TestVerticalBidCannotUseAPrivacyBudget(t *testing.T) {
	vertical := &Tender{Invitation: &Invitation{Notice: Notice{Rules: market.Rules{Vertical: true}}}}
	bid := &v1alpha1.ClientBid{Spec: v1alpha1.BidSpec{Sealed: "text", PrivacyBudget: &v1alpha1.BudgetReference{Name: "records", MaxEpsilon: 3}}}
	if err := vertical.Admit(nil, bid); err == nil || !strings.HasPrefix(err.Error(), "spec.privacyBudget: must be left out") {
		t.Errorf("got %v", err)
	}
}
