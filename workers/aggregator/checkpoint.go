package aggregator

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/fedauction/fedauction/internal/report"
	"github.com/fedauction/fedauction/workers/protocol"
	"github.com/fedauction/fedauction/workers/vertical"
	"github.com/fedauction/fedauction/workers/volume"
)

// checkpointFiles are two copies of one checkpoint. Falling back to the round before would be no
// cure for a damaged file, since workers refuse to answer a round twice.
var checkpointFiles = [2]volume.File{{Name: "checkpoint", Version: 1}, {Name: "checkpoint", Version: 1, Suffix: ".mirror"}}

// books is the checkpoint's header. Its weights are the model after the last of Rounds.
type books struct {
	JobUID   string             `json:"jobUID"`
	Rounds   []report.Round     `json:"rounds"`
	Accounts []protocol.Account `json:"accounts"`
	Outcome  protocol.Outcome   `json:"outcome,omitempty"`
	Failure  string             `json:"failure,omitempty"`
	// Session is the result of a vertical job's last session.
	Session *vertical.Result `json:"session,omitempty"`
}

// resume checks stored books against the roster, and allows for the round that the last process may
// have handed out.
func (b *books) resume(roster *protocol.Roster) error {
	if b.JobUID != roster.Plan.JobUID {
		return errors.New("the checkpoint belongs to another job")
	}
	progress := protocol.Progress{Periods: len(roster.Periods), Latest: report.Round{Round: len(b.Rounds)}, Accounts: b.Accounts, Outcome: b.Outcome}
	if err := roster.With(protocol.Orders{End: true}).Check(&progress); err != nil {
		return fmt.Errorf("the checkpoint does not fit the job's contracts: %w", err)
	}
	if roster.Plan.Vertical != nil || b.Outcome != "" || roster.Pause || roster.End || len(b.Rounds) == roster.Plan.Rounds || roster.AuctionDue(len(b.Rounds)) {
		return nil
	}
	for _, contract := range roster.Serving() {
		if i, _ := roster.Position(contract.Client); i < len(b.Accounts) {
			presumeCharged(&b.Accounts[i], len(b.Rounds)+1)
		}
	}
	return nil
}

// presumeCharged counts a round that a real client may have been given. A worker charges before it
// sends, so the job's ledger must not wait for an update that may never come.
func presumeCharged(account *protocol.Account, round int) {
	if account.Confirmation != nil && account.Confirmation.Fit && account.Asked < round {
		account.Asked, account.Charged = round, min(account.Charged+1, round)
	}
}

// saveCheckpoint writes the copies in order. Nobody is shown a round before both hold it, so either
// will do after a crash, and the first is never the older.
func (h *Home) saveCheckpoint(b *books, weights []float32) error {
	for _, file := range checkpointFiles {
		if err := h.state.Save(file, b, weights); err != nil {
			return err
		}
	}
	return nil
}

// loadCheckpoint returns the last checkpoint, or nil if there is none, and rewrites both copies from
// it. It notes in h.damage a copy that it had to replace.
func (h *Home) loadCheckpoint(size int) (b *books, weights []float32, err error) {
	var damage error
	for _, file := range checkpointFiles {
		read, readWeights := new(books), make([]float32, size)
		found, err := h.state.Load(file, read, readWeights)
		if damage = cmp.Or(damage, err); found && b == nil {
			b, weights = read, readWeights
		}
		if err != nil && !errors.Is(err, volume.ErrDamaged) {
			return nil, nil, err
		}
	}
	switch {
	case b == nil && damage != nil:
		return nil, nil, fmt.Errorf("no copy of the checkpoint can be read, and none was changed: %w", damage)
	case b == nil:
		return nil, nil, nil
	}
	h.damage = cmp.Or(h.damage, damage)
	return b, weights, h.saveCheckpoint(b, weights)
}
