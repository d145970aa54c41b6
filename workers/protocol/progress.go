package protocol

import (
	"errors"
	"fmt"

	"github.com/fedauction/fedauction/internal/market"
	"github.com/fedauction/fedauction/internal/report"
)

// Outcome is how training ended.
type Outcome string

// The ways in which training ends.
const (
	// Succeeded means that every round was committed.
	Succeeded Outcome = "Succeeded"
	// Failed means that too few clients were left.
	Failed Outcome = "Failed"
	// Ended means that the buyer stopped the job early, which owes clients for the ε that they spent.
	Ended Outcome = "Ended"
)

// Account is one client's line in the job's ledger.
type Account struct {
	Client market.ID `json:"client"`
	// Delivered counts its updates in committed rounds, by period.
	Delivered []int `json:"delivered,omitempty"`
	// Charged bounds the rounds in its worker's ledger, paid or not: those that the worker last said
	// it had charged, and each that it may have been given since. Asked is the last such round.
	Charged      int           `json:"charged,omitempty"`
	Asked        int           `json:"asked,omitempty"`
	Confirmation *Confirmation `json:"confirmation,omitempty"`
	// Absent is set while it has missed the last deadline that it had.
	Absent bool `json:"absent,omitempty"`
	// Refused is set if its update for the last committed round was malformed.
	Refused bool `json:"refused,omitempty"`
	// Settlement is what it is owed beyond its rounds, because the buyer ended the job early.
	Settlement market.Money `json:"settlement,omitempty"`
}

// Rounds returns the number of its updates that were accepted.
func (a Account) Rounds() int {
	total := 0
	for _, delivered := range a.Delivered {
		total += delivered
	}
	return total
}

// MaxAwaited bounds the clients that Progress names as awaited.
const MaxAwaited = 20

// Progress is the state of training.
type Progress struct {
	// Revision and Periods say which roster the aggregator is working from.
	Revision string `json:"revision"`
	Periods  int    `json:"periods"`
	// Latest is the last committed round. Its number is 0 before the first.
	Latest   report.Round `json:"latest"`
	Accounts []Account    `json:"accounts"`

	// Open is set while a round takes updates. Otherwise the job waits for confirmations or for an
	// auction. Awaited are some of the Outstanding clients that it waits for.
	Open        bool        `json:"open,omitempty"`
	Awaited     []market.ID `json:"awaited,omitempty"`
	Outstanding int         `json:"outstanding,omitempty"`
	// Overdue is set once that wait has passed its deadline.
	Overdue bool `json:"overdue,omitempty"`

	// Outcome is set once training is over and the outputs are on the volume.
	Outcome Outcome `json:"outcome,omitempty"`
	Failure string  `json:"failure,omitempty"`
	AUC     float64 `json:"auc,omitempty"`
	// Baseline is the accuracy of a vertical job's owner alone.
	Baseline float64 `json:"baseline,omitempty"`
}

// Account returns a client's account, which is empty if the aggregator has none yet.
func (r *Roster) Account(p *Progress, client market.ID) Account {
	if position, ok := r.positions[client]; ok && p != nil && position < len(p.Accounts) {
		return p.Accounts[position]
	}
	return Account{Client: client}
}

// Check refuses progress that does not fit the roster. The aggregator runs in the buyer's
// namespace, so the operator checks what it says.
func (r *Roster) Check(p *Progress) error {
	round := p.Latest.Round
	if round < 0 || round > r.Plan.Rounds || p.Periods < 1 || p.Periods > len(r.Periods) || len(p.Accounts) > len(r.clients) {
		return fmt.Errorf("progress at round %d after %d auctions does not fit the job", round, p.Periods)
	}
	switch {
	case p.Outcome == "", p.Outcome == Failed:
	case p.Outcome == Succeeded && round == r.Plan.Rounds:
	case p.Outcome == Ended && r.End:
	default:
		return fmt.Errorf("progress cannot have the outcome %.20q at round %d", p.Outcome, round)
	}
	if len(p.Awaited) > MaxAwaited {
		return errors.New("progress awaits too many clients")
	}
	for _, client := range p.Awaited {
		if _, known := r.positions[client]; !known {
			return errors.New("progress awaits a client without a contract")
		}
	}
	return r.checkAccounts(p)
}

// checkAccounts makes sure that pay stays within the budget: each period's contracts fit it, and the
// periods together have no more rounds than were committed.
func (r *Roster) checkAccounts(p *Progress) error {
	lengths := make([]int, p.Periods)
	for i, account := range p.Accounts {
		if account.Client != r.clients[i] || len(account.Delivered) > p.Periods || account.Charged < 0 || account.Charged > r.Plan.Rounds ||
			account.Settlement != 0 && p.Outcome != Ended {
			return fmt.Errorf("account %d does not fit the job", i)
		}
		for period, delivered := range account.Delivered {
			if delivered < 0 || delivered > p.Latest.Round || delivered > 0 && r.contracts[period][account.Client] == nil {
				return fmt.Errorf("progress credits %s with rounds that it had no contract for", account.Client)
			}
			lengths[period] = max(lengths[period], delivered)
		}
	}
	if (Account{Delivered: lengths}).Rounds() > p.Latest.Round {
		return errors.New("progress credits more rounds than were committed")
	}
	if p.Outcome == Ended {
		return r.checkSettlements(p.Accounts)
	}
	return nil
}

// checkSettlements makes sure that no settlement takes a client past its contract, or the job past
// its budget.
func (r *Roster) checkSettlements(accounts []Account) error {
	left := r.Budget
	for _, account := range accounts {
		contract, earned := r.Latest(account.Client), r.Earned(account)
		if left -= earned; left < 0 || account.Settlement < 0 || account.Settlement > 0 && earned > contract.Payment+contract.Bonus {
			return fmt.Errorf("progress settles more on %s than its contract or the budget allows", account.Client)
		}
	}
	return nil
}
