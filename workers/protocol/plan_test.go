package protocol

import (
	"testing"

	"github.com/fedauction/fedauction/internal/market"
)

func TestAQuorumIsTheLeastNumberThatReachesItsShare(t *testing.T) {
	for percent := 1; percent <= 100; percent++ {
		for clients := range 300 {
			if got, want := (Plan{Quorum: float64(percent) / 100}).QuorumOf(clients), max(1, (percent*clients+99)/100); got != want {
				t.Fatalf("%d%% of %d is %d, want %d", percent, clients, got, want)
			}
		}
	}
}

func TestAClientWithoutAContractHasNoStatement(t *testing.T) {
	roster := NewRoster(Charter{}, []Period{{}})
	if _, err := roster.Statement(roster.Account(nil, market.ID{Name: "west"})); err == nil {
		t.Error("got a statement")
	}
}
