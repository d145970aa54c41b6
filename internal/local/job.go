// Package local runs a job in one process. It wires up the same market and training code as the
// operator does, with calls in place of pods and TLS.
package local

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/internal/learn/dataset"
	"github.com/fedauction/fedauction/internal/manifest"
	"github.com/fedauction/fedauction/internal/market"
	"github.com/fedauction/fedauction/internal/tender"
	"github.com/fedauction/fedauction/workers/protocol"
)

// keyBits is the size of the auction key, which lasts for one run.
const keyBits = 2048

// Job is one job with its bids, ready to plan or run.
type Job struct {
	job        manifest.Job
	bids       map[market.ID]manifest.Bid
	namespaces map[string]map[string]string
	volumes    Volumes
}

// New checks that the manifests hold one job and only bids for it.
func New(set *manifest.Set, volumes Volumes) (*Job, error) {
	if len(set.Jobs) != 1 {
		return nil, fmt.Errorf("the manifests must hold exactly one %s, and hold %d", v1alpha1.KindJob, len(set.Jobs))
	}
	j := &Job{job: set.Jobs[0], bids: map[market.ID]manifest.Bid{}, namespaces: set.NamespaceLabels, volumes: volumes}
	name := types.NamespacedName{Namespace: j.job.Namespace, Name: j.job.Name}
	for _, bid := range set.Bids {
		if bid.Job() != name {
			return nil, bid.Origin.Wrap(fmt.Errorf("spec.jobRef: names %s, but the job here is %s", bid.Job(), name))
		}
		j.bids[tender.ID(bid.ClientBid)] = bid
	}
	// With no API server to assign one, the UID is a hash of what gives the run its meaning. That
	// is how a folder knows whether it belongs to these manifests.
	hash := sha256.New()
	_, _ = fmt.Fprintln(hash, name, tender.SpecDigest(&j.job.Spec))
	for _, id := range slices.SortedFunc(maps.Keys(j.bids), market.ID.Compare) {
		spec := j.bids[id].Spec
		if err := json.NewEncoder(hash).Encode([]any{id, spec.Data, spec.Terms, spec.Sealed}); err != nil {
			return nil, err
		}
	}
	j.job.UID = types.UID(fmt.Sprintf("local-%x", hash.Sum(nil)[:16]))
	return j, nil
}

// Plan clears the auction. It reads no bid's data, and the job's only for a simulation, whose
// market depends on the number of records.
func (j *Job) Plan(ctx context.Context) (*protocol.Roster, error) {
	var survey protocol.Survey
	if j.job.Spec.Simulation != nil {
		source, err := j.jobSource(protocol.FieldEvaluationData, j.job.Spec.Evaluation.Data)
		if err != nil {
			return nil, err
		}
		if _, survey.Schema, err = dataset.LoadEvaluation(ctx, source); err != nil {
			return nil, j.job.Origin.Wrap(&protocol.DataError{Field: protocol.FieldEvaluationData, Err: err})
		}
		data, err := j.simulationData(ctx, survey.Schema)
		if err != nil {
			return nil, err
		}
		survey.SimulationRows = data.Len()
	}
	return j.auction(ctx, survey)
}

func (j *Job) simulationData(ctx context.Context, schema dataset.Schema) (*dataset.Set, error) {
	source, err := j.jobSource(protocol.FieldSimulationData, j.job.Spec.Simulation.Data)
	if err != nil {
		return nil, err
	}
	data, err := dataset.Load(ctx, source, schema)
	if err != nil {
		return nil, j.job.Origin.Wrap(&protocol.DataError{Field: protocol.FieldSimulationData, Err: err})
	}
	return data, nil
}

func (j *Job) jobSource(field string, data v1alpha1.DataSource) (dataset.Source, error) {
	return j.source(j.job.Origin, j.job.Namespace, field, data)
}

func (j *Job) source(origin manifest.Origin, namespace, field string, data v1alpha1.DataSource) (dataset.Source, error) {
	path, err := j.volumes.resolve(origin.File, namespace, data)
	if err != nil {
		return dataset.Source{}, origin.Wrap(fmt.Errorf("%s.claimName: %w", field, err))
	}
	return tender.Source(data, path, j.job.Spec.Seed), nil
}

// auction closes at once, on the bids in the manifests: no more can come.
func (j *Job) auction(ctx context.Context, survey protocol.Survey) (*protocol.Roster, error) {
	job := j.job.FederatedJob
	key, err := market.GenerateKey(keyBits)
	if err != nil {
		return nil, err
	}
	t, err := tender.Open(job, survey, key.Public(), time.Now())
	if err != nil {
		return nil, j.job.Origin.Wrap(err)
	}
	var bids []*v1alpha1.ClientBid
	for _, bid := range j.bids {
		bids = append(bids, bid.ClientBid)
	}
	field := t.Enter(bids, func(bid *v1alpha1.ClientBid) error { return j.admit(t, key.Scorer(), bid) })
	if job.Spec.Simulation != nil {
		field.Entered = t.SimulatedBids(job)
	}
	if entered, needed := len(field.Entered), t.Invitation.MinBids; entered < needed {
		errs := []error{j.job.Origin.Wrap(fmt.Errorf("spec.auction.minBids: the auction needs %d and has %d", needed, entered))}
		for _, refusal := range field.Refused {
			errs = append(errs, j.Explain(refusal))
		}
		return nil, errors.Join(errs...)
	}
	result, err := t.Clear(ctx, key, job.Spec.Seed, field)
	if err != nil {
		return nil, err
	}
	if len(result.Winners) == 0 {
		return nil, j.job.Origin.Wrap(errors.New(tender.WhyNobodyWon(result)))
	}
	return t.Roster(job, result), nil
}

// Explain puts a refusal's file, if it has one, in front of its reason.
func (j *Job) Explain(refusal market.Refusal) error {
	if bid, ok := j.bids[refusal.Client]; ok {
		return bid.Origin.Wrap(errors.New(refusal.Reason))
	}
	return fmt.Errorf("%s: %s", refusal.Client.Name, refusal.Reason)
}

func (j *Job) admit(t *tender.Tender, scorer *market.Scorer, bid *v1alpha1.ClientBid) error {
	if bid.Namespace != j.job.Namespace && !j.invites(bid.Namespace) {
		return errors.New("metadata.namespace: the job's spec.auction.bidderNamespaces does not invite it")
	}
	if bid.Spec.Terms == nil {
		return errors.New("spec.sealed: only the cluster that it was sealed for can open it; a local run needs spec.terms")
	}
	return t.Admit(scorer, bid)
}

// invites goes by a namespace's labels where the manifests define it, and otherwise takes it to
// carry the labels that the job asks for.
func (j *Job) invites(namespace string) bool {
	given, defined := j.namespaces[namespace]
	if !defined {
		return j.job.Spec.Auction.BidderNamespaces != nil
	}
	selector, err := tender.Invited(j.job.FederatedJob)
	return err == nil && selector.Matches(labels.Merge(given, labels.Set{corev1.LabelMetadataName: namespace}))
}

// Namespace returns the job's namespace.
func (j *Job) Namespace() string { return j.job.Namespace }
