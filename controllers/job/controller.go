// Package job reconciles FederatedJobs: it runs the aggregator, opens the auction, follows the
// training and records how it ended.
package job

import (
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/controllers/board"
	"github.com/fedauction/fedauction/controllers/child"
	"github.com/fedauction/fedauction/controllers/pods"
	"github.com/fedauction/fedauction/controllers/record"
	"github.com/fedauction/fedauction/controllers/status"
	"github.com/fedauction/fedauction/internal/market"
	"github.com/fedauction/fedauction/workers/identity"
)

// +kubebuilder:rbac:groups=fedauction.dev,resources=federatedjobs,verbs=get;list;watch
// +kubebuilder:rbac:groups=fedauction.dev,resources=federatedjobs/status;federatedjobs/finalizers,verbs=update
// +kubebuilder:rbac:groups=fedauction.dev,resources=auctionrounds;clientbids,verbs=create

// Reconciler reconciles FederatedJobs. It uses no finalizer: what a deleted job leaves in other
// namespaces is found by its labels, also after the operator was down.
type Reconciler struct {
	Client   client.Client
	Live     client.Reader
	Records  *record.Store
	Board    *board.Board
	Pods     pods.Runner
	Status   status.Writer
	Follower *Follower
	Key      *market.PublicKey
	Clock    clock.PassiveClock
}

// SetupWithManager starts the controller with the manager.
func (r *Reconciler) SetupWithManager(manager ctrl.Manager) error {
	toJob := handler.EnqueueRequestsFromMapFunc(child.ToJob)
	notAWorker := builder.WithPredicates(predicate.NewPredicateFuncs(func(o client.Object) bool {
		return o.GetLabels()[v1alpha1.LabelComponent] != child.Worker
	}))
	return ctrl.NewControllerManagedBy(manager).
		For(&v1alpha1.FederatedJob{}).
		Owns(&v1alpha1.AuctionRound{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Owns(&appsv1.StatefulSet{}).
		Watches(&corev1.Pod{}, toJob, notAWorker).
		Watches(&corev1.PersistentVolumeClaim{}, toJob, notAWorker).
		Watches(&corev1.Secret{}, toJob).
		Watches(&corev1.ConfigMap{}, toJob).
		Watches(&corev1.Namespace{}, handler.EnqueueRequestsFromMapFunc(child.JobsInviting(r.Client))).
		WatchesRawSource(&r.Board.Jobs).
		Complete(r)
}

// Reconcile moves a job on.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	job, err := child.LiveJob(ctx, r.Client, request.NamespacedName)
	if err != nil {
		return ctrl.Result{}, err
	}
	swept := r.sweep(ctx, request.NamespacedName, job)
	if job == nil {
		return ctrl.Result{}, swept
	}
	seen, err := r.observe(ctx, job)
	if err != nil {
		return ctrl.Result{}, err
	}
	again, err := r.apply(ctx, &seen)

	before := job.DeepCopy()
	verdict := describe(seen, &job.Status).Hindered(err)
	if err := errors.Join(swept, err, r.Status.Write(ctx, before, job, &job.Status.Summary, verdict, false)); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: again}, nil
}

func (r *Reconciler) observe(ctx context.Context, job *v1alpha1.FederatedJob) (seen observation, err error) {
	seen.job, seen.view = job, r.Board.View(job.UID)
	if seen.records, err = r.Records.Load(ctx, job); err != nil {
		return seen, err
	}
	if seen.records.Award != nil {
		seen.roster = seen.records.Tender.Roster(job, seen.records.Award.Result)
	}
	if seen.aggregator, err = r.Pods.Health(ctx, aggregatorName(job)); err != nil {
		return seen, err
	}
	if seen.roster != nil && seen.roster.Simulation != nil {
		seen.simulators, err = r.Pods.Health(ctx, simulatorName(job))
	}
	return seen, err
}

// apply records the next decision, if one is due, and then makes the cluster match the records. It
// returns how soon it has more to do.
func (r *Reconciler) apply(ctx context.Context, seen *observation) (time.Duration, error) {
	job, records := seen.job, &seen.records
	if err := r.record(ctx, job, records, decide(*seen, r.Key, r.Clock.Now())); err != nil {
		return 0, err
	}
	aggregator := aggregatorOf(job, r.Pods.Image)
	if err := r.Pods.Maintain(ctx, aggregator); err != nil {
		return 0, err
	}
	if records.End != nil {
		r.Follower.Stop(job.UID)
		return 0, r.Pods.Stop(ctx, job, "")
	}
	if records.Authority == nil {
		authority, err := identity.NewAuthority(string(job.UID))
		if err == nil {
			records.Authority, err = record.Put(ctx, r.Records, job, authority)
		}
		if err != nil {
			return 0, err
		}
	}
	if err := r.Pods.Run(ctx, aggregator, records.Authority); err != nil {
		return 0, err
	}
	switch {
	case records.Tender == nil:
		return 0, r.Follower.Survey(job, records.Authority)
	case records.Award == nil:
		return r.openAuction(ctx, job, records.Tender)
	case job.Spec.Simulation != nil:
		if err := r.Pods.Run(ctx, simulatorsOf(job, seen.roster), records.Authority); err != nil {
			return 0, err
		}
	}
	return 0, r.Follower.Train(job, records.Authority, seen.roster)
}

func (r *Reconciler) record(ctx context.Context, job *v1alpha1.FederatedJob, records *record.Set, next decision) (err error) {
	if next.tender != nil {
		if records.Tender, err = record.Put(ctx, r.Records, job, next.tender); errors.Is(err, record.ErrTooLarge) {
			next.end = &record.End{Reason: reasonInvalid, Message: "spec.evaluation.data: its schema is too large: " + err.Error()}
		}
	}
	if next.end != nil {
		records.End, err = record.Put(ctx, r.Records, job, next.end)
	}
	return err
}
