package protocol

import (
	"fmt"

	"github.com/fedauction/fedauction/internal/learn/dataset"
	"github.com/fedauction/fedauction/internal/market"
	"github.com/fedauction/fedauction/internal/report"
)

// Survey is what the aggregator finds in the job's own data. The auction cannot open without it.
type Survey struct {
	Schema dataset.Schema `json:"schema"`
	// SimulationRows counts the records that simulated clients share.
	SimulationRows int `json:"simulationRows,omitempty"`
}

// Roster is all that the aggregator needs to run a job once the auction has cleared. A client is
// known by its position in Auction.Winners.
type Roster struct {
	Job        string        `json:"job"`
	Budget     market.Money  `json:"budget"`
	Currency   string        `json:"currency,omitempty"`
	Seed       int64         `json:"seed"`
	Plan       Plan          `json:"plan"`
	Auction    market.Result `json:"auction"`
	Simulation *Simulation   `json:"simulation,omitempty"`
}

// Simulation says how simulated clients share their data and their pods.
type Simulation struct {
	// Sizes gives the records of every simulated client, losers too, so that a client's share of
	// the data does not depend on who wins.
	Sizes      []int   `json:"sizes"`
	LabelAlpha float64 `json:"labelAlpha"`
	// Shares gives each winner's position in Sizes.
	Shares []int `json:"shares"`
	Pods   int   `json:"pods"`
}

// Assignment is the part of a simulation that one pod runs.
type Assignment struct {
	Plan       Plan              `json:"plan"`
	Seed       int64             `json:"seed"`
	Sizes      []int             `json:"sizes"`
	LabelAlpha float64           `json:"labelAlpha"`
	Clients    []SimulatedClient `json:"clients"`
}

// SimulatedClient is a simulated winner.
type SimulatedClient struct {
	Share    int             `json:"share"`
	Contract market.Contract `json:"contract"`
}

// ClientsOf returns the positions of the simulated clients that a pod runs.
func (s *Simulation) ClientsOf(pod int) []int {
	var clients []int
	for i := pod; i < len(s.Shares); i += s.Pods {
		clients = append(clients, i)
	}
	return clients
}

// Assignment returns the work of the simulated clients at the given positions.
func (r *Roster) Assignment(clients []int) Assignment {
	a := Assignment{Plan: r.Plan, Seed: r.Seed, Sizes: r.Simulation.Sizes, LabelAlpha: r.Simulation.LabelAlpha}
	for _, i := range clients {
		a.Clients = append(a.Clients, SimulatedClient{Share: r.Simulation.Shares[i], Contract: r.Auction.Winners[i]})
	}
	return a
}

// Paid returns what all clients have earned.
func (r *Roster) Paid(p Progress) market.Money {
	var paid market.Money
	for i, delivered := range p.Delivered {
		paid += r.Auction.Winners[i].Earned(delivered, r.Plan.Rounds)
	}
	return paid
}

// MaxAwaited bounds the clients that Progress names.
const MaxAwaited = 5

// Progress is the state of training.
type Progress struct {
	// Latest is the last committed round. Its number is 0 before the first.
	Latest report.Round `json:"latest"`
	// Delivered counts each client's updates in committed rounds.
	Delivered []int `json:"delivered"`
	// Awaited gives the positions of some of the Outstanding clients that the open round waits for.
	Awaited     []int `json:"awaited,omitempty"`
	Outstanding int   `json:"outstanding,omitempty"`
	// Done is set once the last round is committed and the outputs are on the volume.
	Done bool    `json:"done,omitempty"`
	AUC  float64 `json:"auc,omitempty"`
}

// Check refuses progress that does not fit the roster. The aggregator runs in the buyer's
// namespace, so the operator checks what it says.
func (r *Roster) Check(p Progress) error {
	clients, round := len(r.Auction.Winners), p.Latest.Round
	if round < 0 || round > r.Plan.Rounds || p.Done && round != r.Plan.Rounds {
		return fmt.Errorf("progress is at round %d of %d", round, r.Plan.Rounds)
	}
	if len(p.Delivered) != clients || len(p.Awaited) > MaxAwaited || p.Outstanding < len(p.Awaited) || p.Outstanding > clients {
		return fmt.Errorf("progress does not cover the %d clients under contract", clients)
	}
	for _, delivered := range p.Delivered {
		// A round commits only when every client has delivered.
		if delivered != round {
			return fmt.Errorf("progress credits a client with %d of %d rounds", delivered, round)
		}
	}
	for _, i := range p.Awaited {
		if i < 0 || i >= clients {
			return fmt.Errorf("progress awaits client %d of %d", i, clients)
		}
	}
	return nil
}
