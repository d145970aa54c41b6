// Package bid reconciles ClientBids: it shows each bidder their own outcome, and runs a winner's
// worker in the bid's namespace.
package bid

import (
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/controllers/board"
	"github.com/fedauction/fedauction/controllers/child"
	"github.com/fedauction/fedauction/controllers/pods"
	"github.com/fedauction/fedauction/controllers/record"
	"github.com/fedauction/fedauction/controllers/round"
	"github.com/fedauction/fedauction/controllers/status"
	"github.com/fedauction/fedauction/internal/market"
	"github.com/fedauction/fedauction/internal/tender"
	"github.com/fedauction/fedauction/workers/identity"
	"github.com/fedauction/fedauction/workers/protocol"
)

// +kubebuilder:rbac:groups=fedauction.dev,resources=clientbids,verbs=get;list;watch
// +kubebuilder:rbac:groups=fedauction.dev,resources=clientbids/status;clientbids/finalizers,verbs=update

// Reconciler reconciles ClientBids.
type Reconciler struct {
	Client  client.Client
	Records *record.Store
	Board   *board.Board
	Pods    pods.Runner
	Status  status.Writer
	Scorer  *market.Scorer
}

// SetupWithManager starts the controller with the manager.
func (r *Reconciler) SetupWithManager(manager ctrl.Manager) error {
	bidsWhere := func(where func(client.Object) client.ListOption) handler.EventHandler {
		return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []reconcile.Request {
			var bids v1alpha1.ClientBidList
			if err := r.Client.List(ctx, &bids, where(object), client.UnsafeDisableDeepCopy); err != nil {
				ctrl.LoggerFrom(ctx).Error(err, "Listing bids")
			}
			requests := make([]reconcile.Request, len(bids.Items))
			for i := range bids.Items {
				requests[i].NamespacedName = client.ObjectKeyFromObject(&bids.Items[i])
			}
			return requests
		})
	}
	return ctrl.NewControllerManagedBy(manager).
		For(&v1alpha1.ClientBid{}).
		Owns(&appsv1.StatefulSet{}).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, pod client.Object) []reconcile.Request {
			if name := pod.GetLabels()[v1alpha1.LabelBid]; name != "" {
				return []reconcile.Request{{NamespacedName: types.NamespacedName{Namespace: pod.GetNamespace(), Name: name}}}
			}
			return nil
		})).
		Watches(&v1alpha1.FederatedJob{},
			bidsWhere(func(job client.Object) client.ListOption { return child.OfJob(client.ObjectKeyFromObject(job)) }),
			builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&corev1.Secret{},
			bidsWhere(func(secret client.Object) client.ListOption { return child.OfJob(child.JobOf(secret)) })).
		Watches(&corev1.Namespace{},
			bidsWhere(func(namespace client.Object) client.ListOption { return client.InNamespace(namespace.GetName()) }),
			builder.WithPredicates(predicate.LabelChangedPredicate{})).
		WatchesRawSource(&r.Board.Bids).
		Complete(r)
}

// Reconcile shows where a bid stands, and runs its worker while it has a contract to serve.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	bid := new(v1alpha1.ClientBid)
	if err := r.Client.Get(ctx, request.NamespacedName, bid); err != nil || !bid.DeletionTimestamp.IsZero() {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	seen, err := r.observe(ctx, bid)
	if err != nil {
		return ctrl.Result{}, err
	}
	if seen.needsWorker() {
		worker := workerOf(seen)
		if err = errors.Join(r.Pods.Stop(ctx, bid, worker.Name), r.Pods.Run(ctx, worker, seen.records.Authority)); err == nil {
			seen.worker, err = r.Pods.Health(ctx, worker.NamespacedName)
		}
	} else {
		err = r.Pods.Stop(ctx, bid, "")
	}

	before := bid.DeepCopy()
	verdict, known := describe(seen, &bid.Status)
	if known {
		err = errors.Join(err, r.Status.Write(ctx, before, bid, &bid.Status.Summary, verdict.Hindered(err), seen.simulated))
	}
	return ctrl.Result{}, err
}

func (r *Reconciler) observe(ctx context.Context, bid *v1alpha1.ClientBid) (observation, error) {
	seen := observation{bid: bid}
	job, err := child.LiveJob(ctx, r.Client, bid.Job())
	if job == nil {
		return seen, err
	}
	// The board comes first: a job leaves it only after its end is on record.
	view := r.Board.View(job.UID)
	records, err := r.Records.Load(ctx, job)
	if err != nil {
		return seen, err
	}
	simulated := job.Spec.Simulation != nil && metav1.IsControlledBy(bid, job)
	if records.Award != nil {
		seen.outcome = records.Award.Outcome(tender.ID(bid))
		seen.entered = simulated || seen.outcome.UID == bid.UID
	}
	// A contract stands even if its namespace stops being invited.
	if !seen.entered {
		if invited, err := child.Invites(ctx, r.Client, job, bid.Namespace); !invited {
			return observation{bid: bid}, err
		}
	}
	seen.job, seen.view, seen.records, seen.simulated = job, view, records, simulated
	if records.Tender != nil && !simulated && !seen.entered && (records.Award != nil || job.Spec.Simulation != nil) {
		seen.fault = round.Admit(records.Tender, r.Scorer, bid)
	}
	return seen, nil
}

// workerOf describes a winner's worker. All that it mounts comes from the bid, and its image from
// the operator: nothing in a job reaches into the bidder's namespace.
func workerOf(seen observation) *pods.Workload {
	bid, job, data := seen.bid, seen.job, *seen.outcome.Data
	labels := child.Labels(job, child.Worker)
	labels[v1alpha1.LabelBid] = bid.Name
	worker := &pods.Workload{
		NamespacedName: types.NamespacedName{Namespace: bid.Namespace, Name: child.Name(child.Worker, bid.Name, bid.UID, job.UID)},
		Labels:         labels, Owners: child.OwnedBy(bid, v1alpha1.KindBid),
		Options: bid.Spec.Pod, Replicas: 1, Claims: pods.Claims(data), Volume: &pods.Volume{Storage: bid.Spec.Storage},
		Peer: identity.Peer{Role: identity.Worker, Name: tender.ID(bid).String()},
		Config: protocol.Config{Worker: &protocol.WorkerConfig{
			Address: pods.Address(job), Data: pods.Source(data, job.Spec.Seed),
			Client: &protocol.ClientConfig{Plan: seen.records.Tender.Plan, Contract: *seen.outcome.Contract},
		}},
	}
	if bid.Namespace == job.Namespace && slices.Contains(pods.Claims(pods.JobData(job)...), data.ClaimName) {
		worker.Beside = child.AggregatorName(job)
	}
	return worker
}
