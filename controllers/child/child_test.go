package child

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fedauction/fedauction/api/v1alpha1"
)

func TestNamesSuitAServiceAndDifferByUID(t *testing.T) {
	for length := 1; length <= 63; length++ {
		parent := "7" + strings.Repeat(".a-b", 16)[:length-1]
		name := Name(Aggregator, parent, "one")
		if faults := validation.IsDNS1035Label(name + "-0123456789"); faults != nil || name == Name(Aggregator, parent, "two") {
			t.Errorf("%s gives %s: %v", parent, name, faults)
		}
	}
}

// A running job finds its volumes by these names, so a release must not change them.
func TestNamesAreStable(t *testing.T) {
	if got := Name(Worker, "north", "bid-uid", "job-uid"); got != "worker-north-22d70dfb" {
		t.Errorf("got %s", got)
	}
}

func TestRoundNamesLeadBackToTheirJob(t *testing.T) {
	var round v1alpha1.AuctionRound
	if round.Name = RoundName("trial-2", 10); ToJobByRoundName(t.Context(), &round)[0].Name != "trial-2" {
		t.Errorf("%s leads to %v", round.Name, ToJobByRoundName(t.Context(), &round))
	}
	if round.Name = "trial"; ToJobByRoundName(t.Context(), &round) != nil {
		t.Error("a name without a number leads to a job")
	}
}
