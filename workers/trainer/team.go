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
	shares  []*dataset.Set
	lanes   []lane
	keys    func(round int) [32]byte
}

// lane is the scratch space for training one client at a time.
type lane struct {
	trainer *dpsgd.Trainer
	weights []float32
}

// NewTeam returns a team without clients.
func NewTeam(plan protocol.Plan) (*Team, error) {
	m, err := model.New(plan.Model)
	if err != nil {
		return nil, err
	}
	return &Team{plan: plan, model: m, clients: map[market.ID]client{}, keys: freshKey}, nil
}

// MisfitError means that a client's data cannot be used, and that nothing of it was ever released.
type MisfitError struct{ *protocol.DataError }

func (e MisfitError) Unwrap() error { return e.DataError }

// AddReal reads a real client's data, opens its ledger in dir, and returns its confirmation.
func (t *Team) AddReal(ctx context.Context, contract protocol.Contract, source dataset.Source, dir string) (protocol.Confirmation, error) {
	if c, ok := t.clients[contract.Client].(*realClient); ok {
		return protocol.Confirmation{Fit: true, Rows: c.ledger.charges.Rows}, c.ledger.follow(contract.AgreedEpsilon, contract.PaidEpsilon)
	}
	l, err := openLedger(dir, t.plan, contract, t.model.Size())
	if err != nil {
		return protocol.Confirmation{}, err
	}
	c, confirmation := &realClient{ledger: l, key: t.keys}, protocol.Confirmation{Fit: true}
	if c.data, err = dataset.Load(ctx, source, t.plan.Schema); err == nil {
		confirmation.Rows, err = l.count(t.model.Size(), c.noisyRows)
	} else if fault := (&protocol.DataError{Field: protocol.FieldBidData, Err: err}); l.counted() || ctx.Err() != nil {
		err = fault
	} else {
		err = MisfitError{fault}
	}
	if err != nil {
		return protocol.Confirmation{}, errors.Join(err, l.volume.Close())
	}
	t.clients[contract.Client] = c
	return confirmation, nil
}

// Assign replaces the team with the simulated clients of an assignment, each with its share of data.
func (t *Team) Assign(a protocol.Assignment, data *dataset.Set) error {
	if t.shares == nil {
		total := 0
		for _, size := range a.Simulation.Sizes {
			total += size
		}
		if total != data.Len() {
			return &protocol.DataError{
				Field: protocol.FieldSimulationData,
				Err:   fmt.Errorf("it has %d records but had %d when the job began", data.Len(), total),
			}
		}
		t.shares = data.Partition(a.Simulation.Sizes, t.plan.Model.Classes, a.Simulation.LabelAlpha, a.Seed)
	}
	before := t.clients
	t.clients = make(map[market.ID]client, len(a.Contracts))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, contract := range a.Contracts {
		contract = contract.AsPaid()
		if c, ok := before[contract.Client].(*simulatedClient); ok && c.epsilon == contract.AgreedEpsilon {
			t.clients[contract.Client] = c
			continue
		}
		share, err := protocol.ShareOf(contract.Client)
		if err != nil || share < 0 || share >= len(t.shares) {
			return errors.Join(fmt.Errorf("%s is not a simulated client", contract.Client), group.Wait())
		}
		c := &simulatedClient{data: t.shares[share], epsilon: contract.AgreedEpsilon, seed: a.Seed, share: share}
		t.clients[contract.Client] = c
		group.Go(func() error {
			mechanism, err := t.plan.Mechanism(contract)
			c.params = t.plan.Params(mechanism.Round, contract.Samples)
			return err
		})
	}
	return group.Wait()
}

// Close releases the ledgers.
func (t *Team) Close() error {
	var errs []error
	for _, c := range t.clients {
		if c, ok := c.(*realClient); ok {
			errs = append(errs, c.ledger.volume.Close())
		}
	}
	return errors.Join(errs...)
}

// Deliver passes on an update, whose weights are valid only until it returns.
type Deliver func(context.Context, protocol.Update) error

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
	if cores := runtime.GOMAXPROCS(0); len(t.lanes) != min(cores, len(t.clients)) {
		t.lanes = make([]lane, min(cores, len(t.clients)))
		for i := range t.lanes {
			t.lanes[i] = lane{trainer: dpsgd.NewTrainer(t.model, cores/len(t.lanes)), weights: make([]float32, t.model.Size())}
		}
	}
	var taken atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for _, lane := range t.lanes {
		group.Go(func() error {
			for i := taken.Add(1); i <= int64(len(task.Clients)); i = taken.Add(1) {
				update := protocol.Update{Round: task.Round, Client: task.Clients[i-1], Weights: lane.weights}
				err := t.clients[update.Client].answer(ctx, lane.trainer, weights, &update)
				if err == nil {
					err = deliver(ctx, update)
				}
				if err != nil {
					return fmt.Errorf("client %s, round %d: %w", update.Client, task.Round, err)
				}
			}
			return nil
		})
	}
	return group.Wait()
}
