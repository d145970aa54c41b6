package budget

import (
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/controllers/child"
	"github.com/fedauction/fedauction/controllers/pods"
	"github.com/fedauction/fedauction/internal/lifetime"
	"github.com/fedauction/fedauction/internal/tender"
	"github.com/fedauction/fedauction/workers/protocol"
)

// Closer is the component of the pods that close a worker's ledger.
const Closer = "closer"

// closer is a last run of a worker, in the bid's namespace and on the worker's volume. It has no
// data and no credentials.
type closer struct {
	*pods.Workload
	health pods.Health
}

// hear returns the total of a closing hold, or the closer that has yet to state it. Without the bid,
// or the very volume that the worker used, there is nobody to ask.
func (r *Reconciler) hear(
	ctx context.Context, budget types.NamespacedName, order float64, hold lifetime.Hold, bid *v1alpha1.ClientBid,
) (total float64, waiting *closer, err error) {
	var claim corev1.PersistentVolumeClaim
	// A claim that has just been made may not be in the cache, and a charge is for good.
	err = r.Live.Get(ctx, types.NamespacedName{Namespace: budget.Namespace, Name: hold.Ledger.Place}, &claim)
	if replaced := hold.Ledger.UID != "" && hold.Ledger.UID != string(claim.UID); err != nil || replaced || bid == nil || !claim.DeletionTimestamp.IsZero() {
		return lifetime.Unknown(), nil, client.IgnoreNotFound(err)
	}
	waiting = &closer{Workload: &pods.Workload{
		NamespacedName: types.NamespacedName{Namespace: bid.Namespace, Name: child.Name(Closer, bid.Name, bid.UID, types.UID(hold.JobUID))},
		Labels:         closerLabels(budget), Owners: child.OwnedBy(bid, v1alpha1.KindBid), Options: bid.Spec.Pod, Replicas: 1, Borrows: claim.Name,
		Config: protocol.Config{Worker: &protocol.WorkerConfig{
			Close: &protocol.CloseConfig{JobUID: hold.JobUID, Client: tender.ID(bid), Weights: hold.Ledger.Weights, Order: order},
		}},
	}}
	messages, err := r.Pods.LastMessages(ctx, waiting.NamespacedName)
	if err != nil {
		return 0, nil, err
	}
	for _, message := range messages {
		if word, ok := protocol.ParseLastWord(message); ok && word.JobUID == hold.JobUID && word.Order == order {
			return word.RDP, nil, nil
		}
	}
	waiting.health, err = r.Pods.Health(ctx, waiting.NamespacedName)
	return 0, waiting, err
}

func closerLabels(budget types.NamespacedName) labels.Set {
	return labels.Merge(child.Ours(), labels.Set{v1alpha1.LabelComponent: Closer, v1alpha1.LabelBudget: budget.Name})
}

// runClosers runs a budget's closers, and removes those that have been heard.
func (r *Reconciler) runClosers(ctx context.Context, budget types.NamespacedName, closers []closer) error {
	var sets appsv1.StatefulSetList
	errs := []error{r.Client.List(ctx, &sets, client.InNamespace(budget.Namespace), client.MatchingLabels(closerLabels(budget)))}
	for i := range sets.Items {
		if set := &sets.Items[i]; !slices.ContainsFunc(closers, func(c closer) bool { return c.Name == set.Name }) {
			errs = append(errs, client.IgnoreNotFound(r.Client.Delete(ctx, set, client.PropagationPolicy(metav1.DeletePropagationBackground))))
		}
	}
	for i := range closers {
		if err := r.Pods.Run(ctx, closers[i].Workload, nil); err != nil {
			closers[i].health.Message, errs = err.Error(), append(errs, err)
		}
	}
	return errors.Join(errs...)
}
