package trainer

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/fedauction/fedauction/internal/learn/dataset"
	"github.com/fedauction/fedauction/internal/learn/dpsgd"
	"github.com/fedauction/fedauction/internal/learn/model"
	"github.com/fedauction/fedauction/internal/market"
	"github.com/fedauction/fedauction/workers/protocol"
)

// Team is the clients that one process runs: one real client in a worker pod, some simulated ones
// in a simulator pod, or all of a job's in a local run. It is not safe for concurrent use.
type Team struct {
	plan    protocol.Plan
	model   *model.Model
	clients map[market.ID]client
	ledgers []*ledger
	lanes   []lane
}

// lane is the scratch space for training one client at a time.
type lane struct {
	trainer *dpsgd.Trainer
	update  []float32
}

// NewTeam returns a team without clients.
func NewTeam(plan protocol.Plan) (*Team, error) {
	m, err := model.New(plan.Model)
	if err != nil {
		return nil, err
	}
	return &Team{plan: plan, model: m, clients: map[market.ID]client{}}, nil
}

// AddReal reads a real client's data and opens its ledger in dir.
func (t *Team) AddReal(ctx context.Context, contract market.Contract, source dataset.Source, dir string) error {
	data, err := dataset.Load(ctx, source, t.plan.Schema)
	if err != nil {
		return &protocol.DataError{Field: protocol.FieldBidData, Err: err}
	}
	l, err := openLedger(dir, t.plan, contract, t.model.Size())
	if err != nil {
		return err
	}
	t.ledgers = append(t.ledgers, l)
	t.clients[contract.Client] = &realClient{data: data, params: t.plan.Round(l.charges.Mechanism, contract.Samples), ledger: l}
	return nil
}

// AddSimulated deals data out to all simulated clients, and adds those in the assignment.
func (t *Team) AddSimulated(a protocol.Assignment, data *dataset.Set) error {
	total := 0
	for _, size := range a.Sizes {
		total += size
	}
	if total != data.Len() {
		return &protocol.DataError{
			Field: protocol.FieldSimulationData,
			Err:   fmt.Errorf("it has %d records but had %d when the job began", data.Len(), total),
		}
	}
	shares := data.Partition(a.Sizes, t.plan.Model.Classes, a.LabelAlpha, a.Seed)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, member := range a.Clients {
		c := &simulatedClient{data: shares[member.Share], seed: a.Seed, share: member.Share}
		t.clients[member.Contract.Client] = c
		group.Go(func() error {
			mechanism, err := t.plan.Mechanism(member.Contract.Samples, member.Contract.AgreedEpsilon)
			c.params = t.plan.Round(mechanism, member.Contract.Samples)
			return err
		})
	}
	return group.Wait()
}

// Close releases the ledgers.
func (t *Team) Close() error {
	var errs []error
	for _, l := range t.ledgers {
		errs = append(errs, l.volume.Close())
	}
	return errors.Join(errs...)
}

// Deliver passes on a client's update, which is valid only until it returns.
type Deliver func(ctx context.Context, round int, client market.ID, update []float32) error

// Run answers a task on all cores: across clients where there are enough, and within a client's
// steps otherwise.
func (t *Team) Run(ctx context.Context, task protocol.Task, weights []float32, deliver Deliver) error {
	// Two lanes on one client would each pass its ledger's check and release two updates.
	asked := make(map[market.ID]bool, len(task.Clients))
	for _, id := range task.Clients {
		if t.clients[id] == nil || asked[id] {
			return fmt.Errorf("%w: it names a client twice, or one that is not here", ErrRefused)
		}
		asked[id] = true
	}
	if t.lanes == nil {
		cores := runtime.GOMAXPROCS(0)
		t.lanes = make([]lane, min(cores, len(t.clients)))
		for i := range t.lanes {
			t.lanes[i] = lane{trainer: dpsgd.NewTrainer(t.model, cores/len(t.lanes)), update: make([]float32, t.model.Size())}
		}
	}
	var taken atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for _, lane := range t.lanes {
		group.Go(func() error {
			for i := taken.Add(1); i <= int64(len(task.Clients)); i = taken.Add(1) {
				id := task.Clients[i-1]
				err := t.clients[id].answer(ctx, lane.trainer, task.Round, weights, lane.update)
				if err == nil {
					err = deliver(ctx, task.Round, id, lane.update)
				}
				if err != nil {
					return fmt.Errorf("client %s, round %d: %w", id, task.Round, err)
				}
			}
			return nil
		})
	}
	return group.Wait()
}
