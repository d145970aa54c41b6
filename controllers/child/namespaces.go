package child

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/internal/tender"
)

// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get;list;watch

// Invites reports whether a job takes bids from a namespace.
func Invites(ctx context.Context, reader client.Reader, job *v1alpha1.FederatedJob, name string) (bool, error) {
	if name == job.Namespace {
		return true, nil
	}
	var namespace corev1.Namespace
	if err := reader.Get(ctx, types.NamespacedName{Name: name}, &namespace); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	return Selects(job)(&namespace), nil
}

// Selects returns the test of whether a job takes bids from a namespace. A selector that is invalid
// fails the job, and invites nobody.
func Selects(job *v1alpha1.FederatedJob) func(*corev1.Namespace) bool {
	selector, err := tender.Invited(job)
	return func(namespace *corev1.Namespace) bool {
		return namespace.Name == job.Namespace || err == nil && selector.Matches(labels.Set(namespace.Labels))
	}
}

// Foreign logs an error from another tenant's namespace, and returns one that may be shown outside
// it. The API server's own text can tell of that tenant's quotas and policies.
func Foreign(ctx context.Context, namespace string, err error) error {
	logf.FromContext(ctx).Error(err, "A tenant's namespace refused an object", "tenant", namespace)
	return fmt.Errorf("namespace %s refused it (%s); the operator's log has the details", namespace, cmp.Or(apierrors.ReasonForError(err), "no answer"))
}

// JobsInviting maps a namespace to the jobs that select it. A watch maps both the old and the new
// labels, which covers a namespace that stops matching.
func JobsInviting(reader client.Reader) func(context.Context, client.Object) []reconcile.Request {
	return func(ctx context.Context, namespace client.Object) []reconcile.Request {
		var jobs v1alpha1.FederatedJobList
		if err := reader.List(ctx, &jobs, client.UnsafeDisableDeepCopy); err != nil {
			logf.FromContext(ctx).Error(err, "Listing jobs")
		}
		var requests []reconcile.Request
		for i := range jobs.Items {
			if job := &jobs.Items[i]; job.Spec.Auction.BidderNamespaces != nil && Selects(job)(namespace.(*corev1.Namespace)) {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(job)})
			}
		}
		return requests
	}
}
