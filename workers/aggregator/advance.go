package aggregator

import (
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/fedauction/fedauction/internal/learn/metrics"
	"github.com/fedauction/fedauction/internal/market"
	"github.com/fedauction/fedauction/internal/report"
	"github.com/fedauction/fedauction/workers/protocol"
)

// settleDown advances until the job has to wait. The caller holds the lock.
func (f *Federation) settleDown() error {
	for moved := true; moved && f.failure == nil && f.books.Outcome == ""; {
		moved, f.failure = f.advance()
	}
	return f.failure
}

// advance takes the next step of the job, if one is due.
func (f *Federation) advance() (moved bool, err error) {
	plan, r := &f.roster.Plan, f.round
	switch {
	case len(f.books.Rounds) == plan.Rounds:
		return true, f.finish(protocol.Succeeded, "")
	case f.roster.End:
		return true, f.finish(protocol.Ended, "")
	case f.roster.Pause:
		return false, nil
	case len(f.roster.Current().Contracts) == 0:
		return true, f.finish(protocol.Failed, f.roster.WhyEmpty())
	case r == nil:
		return f.admit()
	case len(r.members) == 0 && r.accepted == 0:
		f.wait(nil)
		return true, nil
	}
	switch quorum := plan.QuorumOf(len(r.members)); {
	case r.accepted >= quorum && (len(r.expected) == 0 || f.overdue()):
		return true, f.commit()
	case r.possible < quorum:
		return true, f.finish(protocol.Failed, fmt.Sprintf("round %d cannot reach its quorum of %d: %v", len(f.books.Rounds)+1, quorum, r.refusal))
	case f.exhausted() && plan.Vertical != nil && len(r.answers) == len(r.members):
		return true, f.finish(protocol.Failed, fmt.Sprintf("the session from round %d did not finish within %s, though every party joined it",
			len(f.books.Rounds)+1, plan.RoundTimeout+plan.QuorumTimeout))
	case f.exhausted() && plan.Vertical != nil:
		return true, f.failBelowQuorum(len(r.answers), quorum, r.wants)
	case f.exhausted():
		return true, f.failBelowQuorum(r.accepted, quorum, r.wants)
	}
	return false, nil
}

// admit opens the next round once no auction is due and enough clients have confirmed. No task goes
// out before that, so no client spends its ε on a round that cannot be paid.
func (f *Federation) admit() (moved bool, err error) {
	if f.roster.AuctionDue(len(f.books.Rounds)) {
		return false, nil
	}
	plan := &f.roster.Plan
	var contracts []protocol.Contract
	confirmed, awaited := 0, false
	for _, contract := range f.roster.Serving() {
		account := f.account(contract.Client)
		fit := plan.Unfit(contract, account.Confirmation) == ""
		if fit {
			contracts = append(contracts, contract)
		}
		if fit && f.confirmed(account) {
			confirmed++
		} else if !account.Absent {
			// It is to confirm, or the operator is to replace it. Neither may hold up the rest for ever.
			awaited = true
		}
	}
	if awaited && !f.overdue() {
		return false, nil
	}
	unconfirmed := func(client market.ID) bool { return !f.confirmed(f.account(client)) }
	if quorum := plan.QuorumOf(len(contracts)); confirmed < quorum {
		if !f.exhausted() {
			return false, nil
		}
		return true, f.failBelowQuorum(confirmed, quorum, unconfirmed)
	}
	clear(f.average.sum)
	f.wait(newRound(contracts, func(client market.ID) bool {
		return !unconfirmed(client) && (!f.account(client).Absent || f.returned[client])
	}))
	return true, nil
}

// wait starts the clock on a round, or with nil on what comes before one.
func (f *Federation) wait(r *round) {
	f.round, f.since, f.waited = r, time.Now(), 0
	close(f.changed)
	f.changed = make(chan struct{})
}

func (f *Federation) overdue() bool { return f.waited >= f.roster.Plan.RoundTimeout }

func (f *Federation) exhausted() bool {
	return f.waited >= f.roster.Plan.RoundTimeout+f.roster.Plan.QuorumTimeout
}

func (f *Federation) failBelowQuorum(have, quorum int, missing func(market.ID) bool) error {
	var names []string
	for _, contract := range f.roster.Serving() {
		if missing(contract.Client) {
			f.account(contract.Client).Absent = true
			names = append(names, contract.Client.String())
		}
	}
	if len(names) > 5 {
		names = append(names[:5], fmt.Sprintf("%d more", len(names)-5))
	}
	return f.finish(protocol.Failed, fmt.Sprintf("round %d had %d of the %d clients that it needs, %s past its deadline; missing: %s",
		len(f.books.Rounds)+1, have, quorum, f.roster.Plan.QuorumTimeout, strings.Join(names, ", ")))
}

// commit makes the open round count. The lock is held until it is on the volume, and a failure to
// get it there ends the federation, so nobody sees a round that a crash could undo.
func (f *Federation) commit() error {
	r, number := f.round, len(f.books.Rounds)+1
	f.weights, f.scored = f.average.mean(float64(r.acceptedSamples)/float64(r.samples)), nil
	scores := metrics.Quick(f.logits(), f.home.evaluation.Labels(), f.roster.Plan.Model.Classes)
	f.books.Rounds = append(f.books.Rounds, report.Round{
		Round: number, Participants: r.accepted, Seconds: time.Since(f.since).Round(time.Microsecond).Seconds(),
		Accuracy: scores.Accuracy, Loss: scores.Loss, F1: scores.F1,
	})
	for i := range f.books.Accounts {
		account := &f.books.Accounts[i]
		fault, answered := r.answers[account.Client]
		account.Absent, account.Refused = !answered && f.roster.InForce(account.Client) != nil, fault != nil
		if answered && fault == nil {
			f.credit(account, 1)
		}
	}
	clear(f.returned)
	if err := f.home.saveCheckpoint(&f.books, f.weights); err != nil {
		return fmt.Errorf("committing round %d: %w", number, err)
	}
	f.wait(nil)
	return nil
}

// credit counts rounds under the contract in force. Progress hands out the slice, so it is replaced
// and never changed.
func (f *Federation) credit(account *protocol.Account, rounds int) {
	delivered := make([]int, len(f.roster.Periods))
	copy(delivered, account.Delivered)
	delivered[len(delivered)-1] += rounds
	account.Delivered = delivered
}

func (f *Federation) logits() []float32 {
	if f.scored == nil {
		f.scored = f.model.Logits(f.weights, f.home.evaluation, runtime.GOMAXPROCS(0))
	}
	return f.scored
}

// finish closes the books, and keeps the last committed model.
func (f *Federation) finish(outcome protocol.Outcome, failure string) (err error) {
	f.books.Outcome, f.books.Failure = outcome, failure
	if outcome == protocol.Ended {
		if f.books.Accounts, err = f.roster.Settle(f.books.Accounts); err != nil {
			return err
		}
	}
	if err := f.home.saveCheckpoint(&f.books, f.weights); err != nil {
		return fmt.Errorf("closing the books: %w", err)
	}
	f.wait(nil)
	return f.writeOutputs()
}
