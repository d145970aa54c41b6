package local

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/fedauction/fedauction/internal/learn/dataset"
	"github.com/fedauction/fedauction/internal/manifest"
	"github.com/fedauction/fedauction/internal/market"
	"github.com/fedauction/fedauction/workers/aggregator"
	"github.com/fedauction/fedauction/workers/protocol"
	"github.com/fedauction/fedauction/workers/trainer"
)

// Observer is told how a run goes.
type Observer interface {
	// Cleared is called once, with the progress that an earlier run in the folder made.
	Cleared(roster *protocol.Roster, progress protocol.Progress)
	// Committed is called after each round.
	Committed(progress protocol.Progress)
}

// Run trains the job in dir, or carries on with it there, and leaves the outputs in dir.
func (j *Job) Run(ctx context.Context, dir string, observer Observer) error {
	evaluation, err := j.jobSource(protocol.FieldEvaluationData, j.job.Spec.Evaluation.Data)
	if err != nil {
		return err
	}
	home, err := aggregator.OpenHome(ctx, dir, evaluation)
	if err != nil {
		return blame(j.job.Origin, err)
	}
	defer func() { _ = home.Close() }()
	roster, err := home.Stored()
	if err != nil {
		return err
	}
	if roster != nil && roster.Plan.JobUID != string(j.job.UID) {
		return fmt.Errorf("%s holds a run of other or edited manifests; choose another folder, or remove it", dir)
	}

	survey := protocol.Survey{Schema: home.Schema()}
	var simulated *dataset.Set
	if j.job.Spec.Simulation != nil {
		if simulated, err = j.simulationData(ctx, survey.Schema); err != nil {
			return err
		}
		survey.SimulationRows = simulated.Len()
	}
	begin := home.Resume
	if roster == nil {
		if roster, err = j.auction(ctx, survey); err != nil {
			return err
		}
		begin = home.Start
	}

	team, err := trainer.NewTeam(roster.Plan)
	if err != nil {
		return err
	}
	defer func() { _ = team.Close() }()
	everyone := make([]int, len(roster.Auction.Winners))
	for i := range everyone {
		everyone[i] = i
	}
	// All data is read before the roster is stored, so a slip in a manifest leaves the folder free.
	if simulated != nil {
		err = blame(j.job.Origin, team.AddSimulated(roster.Assignment(everyone), simulated))
	} else {
		err = j.addReal(ctx, team, roster.Auction.Winners, dir)
	}
	if err != nil {
		return err
	}
	federation, err := begin(roster)
	if err != nil {
		return blame(j.job.Origin, err)
	}
	return train(ctx, federation, team, everyone, observer)
}

func (j *Job) addReal(ctx context.Context, team *trainer.Team, contracts []market.Contract, dir string) error {
	for _, contract := range contracts {
		bid := j.bids[contract.Client]
		source, err := j.source(bid.Origin, bid.Namespace, protocol.FieldBidData, bid.Spec.Data)
		if err != nil {
			return err
		}
		ledger := filepath.Join(dir, aggregator.StateDir, "clients", bid.Namespace, bid.Name)
		if err := team.AddReal(ctx, contract, source, ledger); err != nil {
			return blame(bid.Origin, err)
		}
	}
	return nil
}

func train(ctx context.Context, federation *aggregator.Federation, team *trainer.Team, everyone []int, observer Observer) error {
	submit := func(_ context.Context, round int, client market.ID, update []float32) error {
		return federation.Submit(round, client, update)
	}
	observer.Cleared(federation.Roster(), federation.Progress())
	for !federation.Progress().Done {
		task, weights, _ := federation.Task(everyone)
		if err := team.Run(ctx, task, weights, submit); err != nil {
			return err
		}
		observer.Committed(federation.Progress())
	}
	return nil
}

// blame names the manifest in an error about the data that it points to.
func blame(origin manifest.Origin, err error) error {
	if _, ok := errors.AsType[*protocol.DataError](err); ok {
		return origin.Wrap(err)
	}
	return err
}
