package tender

import (
	"cmp"
	"fmt"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/internal/learn/dataset"
	"github.com/fedauction/fedauction/internal/learn/model"
	"github.com/fedauction/fedauction/workers/protocol"
)

// completeModel fills in the defaults that depend on the architecture, which a CRD cannot express.
func completeModel(m v1alpha1.Model) v1alpha1.Model {
	switch m.Architecture {
	case "MLP":
		m.Activation = cmp.Or(m.Activation, "ReLU")
		if m.Hidden == nil {
			m.Hidden = []int32{200}
		}
	case "CNN":
		if m.Channels == nil {
			m.Channels = []int32{16, 32}
		}
	}
	return m
}

func planOf(job *v1alpha1.FederatedJob, schema dataset.Schema) (protocol.Plan, error) {
	m, training := completeModel(job.Spec.Model), job.Spec.Training
	plan := protocol.Plan{
		JobUID: string(job.UID), Schema: schema,
		Model: model.Spec{
			Architecture: m.Architecture, Hidden: ints(m.Hidden), Activation: m.Activation, Channels: ints(m.Channels),
			Input: schema.Shape, Classes: len(schema.Classes),
		},
		Rounds: int(training.Rounds), LocalSteps: int(training.LocalSteps), BatchSize: int(training.BatchSize),
		LearningRate: training.LearningRate, ClipNorm: job.Spec.Privacy.ClipNorm, Delta: job.Spec.Privacy.Delta,
		Simulated: job.Spec.Simulation != nil, EveryRounds: int(job.Spec.Auction.EveryRounds),
		RoundTimeout: training.RoundTimeout.Value(), Quorum: cmp.Or(training.Quorum, 0.5), QuorumTimeout: training.QuorumTimeout.Value(),
	}
	if plan.Simulated {
		plan.Quorum = cmp.Or(training.Quorum, 1)
	}
	if spec := job.Spec.Vertical; spec != nil {
		return protocol.Plan{
			JobUID: plan.JobUID, Rounds: plan.Rounds, LearningRate: plan.LearningRate, EveryRounds: plan.EveryRounds,
			RoundTimeout: plan.RoundTimeout, Quorum: 1, QuorumTimeout: plan.QuorumTimeout,
			Vertical: &protocol.Vertical{ID: spec.Data.ID, Seed: job.Spec.Seed, TestFraction: spec.TestFraction},
		}, nil
	}
	if schema.Shape == nil {
		return plan, nil
	}
	if _, err := model.New(plan.Model); err != nil {
		return protocol.Plan{}, fmt.Errorf("spec.model: %w", err)
	}
	return plan, nil
}

func ints(values []int32) []int {
	var result []int
	for _, v := range values {
		result = append(result, int(v))
	}
	return result
}

// Source returns the reader's view of a data source whose path, if it has one, lies at path. The
// seed only splits a builtin, and is withheld otherwise.
func Source(data v1alpha1.DataSource, path string, seed int64) dataset.Source {
	source := dataset.Source{Builtin: data.Builtin, URL: data.URL, SHA256: data.SHA256, Split: data.Split, Label: data.Label, ID: data.ID}
	if data.Path != "" {
		source.Path = path
	}
	if data.Builtin != "" {
		source.Seed = seed
	}
	return source
}
