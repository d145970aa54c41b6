// Package round reconciles AuctionRounds: it counts the bids, closes the auction and clears it, once.
package round

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/controllers/board"
	"github.com/fedauction/fedauction/controllers/child"
	"github.com/fedauction/fedauction/controllers/record"
	"github.com/fedauction/fedauction/controllers/status"
	"github.com/fedauction/fedauction/internal/market"
)

// +kubebuilder:rbac:groups=fedauction.dev,resources=auctionrounds,verbs=get;list;watch
// +kubebuilder:rbac:groups=fedauction.dev,resources=auctionrounds/status,verbs=update

// gather is how long a change to a bid waits for others, so that a flood of bids is counted in a
// few passes.
const gather = 500 * time.Millisecond

// Reconciler reconciles AuctionRounds. The object only prompts and shows the work: the result
// depends on the job, its records and the bids.
type Reconciler struct {
	Client  client.Client
	Records *record.Store
	Board   *board.Board
	Status  status.Writer
	Key     *market.Key
	Clock   clock.PassiveClock
}

// SetupWithManager starts the controller with the manager.
func (r *Reconciler) SetupWithManager(manager ctrl.Manager) error {
	toRounds := func(toJobs handler.MapFunc) handler.EventHandler {
		return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []reconcile.Request {
			requests := toJobs(ctx, object)
			for i := range requests {
				requests[i].Name = child.RoundName(requests[i].Name)
			}
			return requests
		})
	}
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	soon := func(bid client.Object, q queue) {
		job := child.JobOf(bid)
		q.AddAfter(reconcile.Request{NamespacedName: types.NamespacedName{Namespace: job.Namespace, Name: child.RoundName(job.Name)}}, gather)
	}
	return ctrl.NewControllerManagedBy(manager).
		For(&v1alpha1.AuctionRound{}).
		Watches(&corev1.Secret{}, toRounds(child.ToJob)).
		Watches(&corev1.Namespace{}, toRounds(child.JobsInviting(r.Client))).
		Watches(&v1alpha1.ClientBid{}, handler.Funcs{
			CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { soon(e.Object, q) },
			UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) { soon(e.ObjectNew, q) },
			DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { soon(e.Object, q) },
		}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Complete(r)
}

// Reconcile counts a round's bids, and clears it when it is due.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	round := new(v1alpha1.AuctionRound)
	if err := r.Client.Get(ctx, request.NamespacedName, round); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	job, err := child.LiveJob(ctx, r.Client, types.NamespacedName{Namespace: round.Namespace, Name: round.Spec.JobName})
	if err != nil {
		return ctrl.Result{}, err
	}
	var seen observation
	if job != nil && round.Name == child.RoundName(job.Name) && metav1.IsControlledBy(round, job) {
		if seen.records, err = r.Records.Load(ctx, job); err != nil {
			return ctrl.Result{}, err
		}
	}
	var wait time.Duration
	if records := seen.records; records.Tender != nil && records.Award == nil && records.End == nil {
		if wait, err = r.conduct(ctx, job, &seen); err != nil {
			return ctrl.Result{}, err
		}
	}
	before := round.DeepCopy()
	verdict := describe(seen, &round.Status)
	if err := r.Status.Write(ctx, before, round, &round.Status.Summary, verdict, false); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: wait}, nil
}

// conduct clears an open auction if it closes now, and otherwise returns the time to its deadline.
func (r *Reconciler) conduct(ctx context.Context, job *v1alpha1.FederatedJob, seen *observation) (wait time.Duration, err error) {
	t, simulated := seen.records.Tender, job.Spec.Simulation != nil
	if simulated {
		seen.field.Entered = t.SimulatedBids(job)
	} else {
		seen.now = r.Clock.Now()
		if seen.field, err = r.count(ctx, job, t, seen.now); err != nil {
			return 0, err
		}
		if closes, wait := t.Invitation.Closes(len(seen.field.Entered), seen.now); !closes {
			return wait, nil
		}
	}
	result, err := t.Clear(ctx, r.Key, job.Spec.Seed, seen.field)
	if err != nil {
		return 0, err
	}
	seen.records.Award, err = record.Put(ctx, r.Records, job, record.NewAward(result, seen.field, simulated))
	if errors.Is(err, record.ErrTooLarge) {
		seen.records.End, err = record.Put(ctx, r.Records, job, &record.End{
			Reason: "AuctionTooLarge", Message: "the auction's result cannot be stored: " + err.Error(),
		})
	}
	return 0, err
}
