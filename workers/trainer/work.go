package trainer

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/go-logr/logr"

	"github.com/fedauction/fedauction/internal/learn/dataset"
	"github.com/fedauction/fedauction/internal/market"
	"github.com/fedauction/fedauction/workers/protocol"
)

// Options are what a worker learns from its pod rather than from the operator.
type Options struct {
	// Dir holds a real client's ledger.
	Dir string
	// Pod is the number of a pod of simulated clients.
	Pod int
	// Dial replaces the network's own dialling.
	Dial protocol.DialFunc
}

// Work answers the aggregator's tasks until ctx ends. It does not stop after the last round: the
// operator removes the pod once the ledger is recorded, and until then an update may be asked for
// again.
func Work(ctx context.Context, config protocol.Config, options Options) error {
	if config.Worker == nil {
		return errors.New("the configuration is not a worker's")
	}
	aggregator, err := protocol.NewClient(config.Worker.Address, config.Credentials, options.Dial)
	if err != nil {
		return err
	}
	defer aggregator.Close()
	w := worker{config: config.Worker, options: options, aggregator: aggregator}
	if err := w.run(ctx); ctx.Err() == nil {
		return err
	}
	return nil
}

type worker struct {
	config     *protocol.WorkerConfig
	options    Options
	aggregator *protocol.Client
}

func (w worker) run(ctx context.Context) error {
	team, err := w.assemble(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = team.Close() }()
	log := logr.FromContextOrDiscard(ctx)
	log.Info("Ready", "clients", len(team.clients))

	weights := make([]float32, team.model.Size())
	for {
		var task protocol.Task
		err := persist(ctx, func() (err error) {
			task, err = w.aggregator.Task(ctx, w.options.Pod, weights)
			return err
		})
		if err != nil {
			return err
		}
		if len(task.Clients) == 0 {
			continue
		}
		if err := team.Run(ctx, task, weights, w.deliver); err != nil {
			return err
		}
		log.Info("Answered", "round", task.Round)
	}
}

func (w worker) assemble(ctx context.Context) (*Team, error) {
	if agreed := w.config.Client; agreed != nil {
		team, err := NewTeam(agreed.Plan)
		if err != nil {
			return nil, err
		}
		return team, team.AddReal(ctx, agreed.Contract, w.config.Data, w.options.Dir)
	}
	var assignment protocol.Assignment
	err := persist(ctx, func() (err error) {
		assignment, err = w.aggregator.Assignment(ctx, w.options.Pod)
		return err
	})
	if err != nil {
		return nil, err
	}
	data, err := dataset.Load(ctx, w.config.Data, assignment.Plan.Schema)
	if err != nil {
		return nil, &protocol.DataError{Field: protocol.FieldSimulationData, Err: err}
	}
	team, err := NewTeam(assignment.Plan)
	if err != nil {
		return nil, err
	}
	return team, team.AddSimulated(assignment, data)
}

func (w worker) deliver(ctx context.Context, round int, client market.ID, update []float32) error {
	err := persist(ctx, func() error { return w.aggregator.SendUpdate(ctx, round, client, update) })
	if protocol.HasStatus(err, protocol.StatusStale) {
		return nil // An earlier attempt arrived.
	}
	return err
}

// persist repeats a call until it succeeds or is refused for good. The aggregator may not have
// started yet, or may be restarting.
func persist(ctx context.Context, call func() error) error {
	const firstDelay, lastDelay = 50 * time.Millisecond, 3 * time.Second
	for delay := firstDelay; ; delay = min(2*delay, lastDelay) {
		err := call()
		status, answered := errors.AsType[*protocol.StatusError](err)
		if err == nil || ctx.Err() != nil || answered && status.Code != protocol.StatusNoRoster && status.Code < http.StatusInternalServerError {
			return err
		}
		if delay == firstDelay {
			logr.FromContextOrDiscard(ctx).Info("Waiting for the aggregator", "reason", err.Error())
		}
		select {
		case <-time.After(delay/2 + rand.N(delay/2)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
