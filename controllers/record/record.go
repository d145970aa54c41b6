// Package record keeps what the operator has decided about each job, in Secrets in its own
// namespace. Tenants can edit statuses and labels but not these, so decisions rest on them.
//
// A job has up to four records. Each is created once and never changed, so of two operators that
// race to decide, one wins and the other adopts its decision.
package record

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/internal/market"
	"github.com/fedauction/fedauction/internal/tender"
	"github.com/fedauction/fedauction/workers/identity"
	"github.com/fedauction/fedauction/workers/protocol"
)

// Set is a job's records. Those not made yet are nil. They are shared, and must not be changed.
type Set struct {
	Authority *identity.Authority
	Tender    *tender.Tender
	Award     *Award
	End       *End
}

// End is how a job ended.
type End struct {
	// Reason and Message say why a job failed, and are empty if it succeeded.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Progress holds the final ledger of a job that trained.
	Progress *protocol.Progress `json:"progress,omitempty"`
}

// Award is a cleared auction.
type Award struct {
	Result market.Result `json:"result"`
	// Entries are the real bids as they stood at closing. A simulation has none.
	Entries []Entry `json:"entries,omitempty"`
	// Refused counts all refusals, of which Result lists a bounded number.
	Refused int `json:"refused"`

	outcomes map[market.ID]Outcome
}

// Entry ties an outcome to one bid object, so that a later bid of the same name cannot claim it.
type Entry struct {
	Client market.ID `json:"client"`
	UID    types.UID `json:"uid"`
	// Data is the source that a winner sealed, whatever its spec says later.
	Data *v1alpha1.DataSource `json:"data,omitempty"`
}

// Outcome is what an auction did with one bid.
type Outcome struct {
	Entry
	// Contract is set for a winner, and Position is its place among the winners.
	Contract *market.Contract
	Position int
	// Refusal is set for a bid that was turned away.
	Refusal string
}

// NewAward records the result of an auction among a field of bids.
func NewAward(result market.Result, field tender.Field, simulated bool) *Award {
	a := &Award{Result: result}
	a.index()
	a.Refused = len(field.Refused)
	for _, bid := range field.Entered {
		entry, outcome := Entry{Client: tender.ID(bid), UID: bid.UID}, a.outcomes[tender.ID(bid)]
		if outcome.Refusal != "" {
			a.Refused++
		}
		if outcome.Contract != nil {
			entry.Data = new(bid.Spec.Data)
		}
		if !simulated {
			a.Entries = append(a.Entries, entry)
		}
	}
	a.index()
	return a
}

// UnmarshalJSON reads an award and indexes it.
func (a *Award) UnmarshalJSON(encoded []byte) error {
	type plain Award
	if err := json.Unmarshal(encoded, (*plain)(a)); err != nil {
		return err
	}
	a.index()
	return nil
}

func (a *Award) index() {
	a.outcomes = map[market.ID]Outcome{}
	for i := range a.Result.Winners {
		a.outcomes[a.Result.Winners[i].Client] = Outcome{Contract: &a.Result.Winners[i], Position: i}
	}
	for _, refusal := range a.Result.Refused {
		a.outcomes[refusal.Client] = Outcome{Refusal: refusal.Reason}
	}
	for _, entry := range a.Entries {
		outcome := a.outcomes[entry.Client]
		outcome.Entry = entry
		a.outcomes[entry.Client] = outcome
	}
}

// Outcome returns what the auction did with the bid of a name.
func (a *Award) Outcome(client market.ID) Outcome { return a.outcomes[client] }
