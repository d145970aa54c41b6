package job

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/controllers/child"
	"github.com/fedauction/fedauction/internal/tender"
)

// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;watch;create;update;delete

const (
	// bidsPerPass bounds the simulated bids made in one pass, so that a large job does not hold a
	// worker of this controller for long.
	bidsPerPass      = 500
	parallelRequests = 8
	cacheDelay       = 200 * time.Millisecond
	invitationRetry  = 30 * time.Second
)

// openAuction makes the bids of a simulation or invites real ones, and opens the AuctionRound.
func (r *Reconciler) openAuction(ctx context.Context, job *v1alpha1.FederatedJob, t *tender.Tender) (again time.Duration, err error) {
	if job.Spec.Simulation == nil {
		again, err = r.invite(ctx, job, t.Invitation)
	} else if again, err = r.simulateBids(ctx, job, t); again > 0 {
		return again, err
	}
	if err != nil {
		return 0, err
	}
	round := &v1alpha1.AuctionRound{
		ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace, Name: child.RoundName(job.Name)},
		Spec:       v1alpha1.RoundSpec{JobName: job.Name},
	}
	found, err := r.owns(ctx, job, round, new(v1alpha1.AuctionRound))
	if err == nil && !found {
		err = r.create(ctx, job, round, "auction")
	}
	return again, err
}

func (r *Reconciler) simulateBids(ctx context.Context, job *v1alpha1.FederatedJob, t *tender.Tender) (time.Duration, error) {
	var missing []*v1alpha1.ClientBid
	for _, bid := range t.SimulatedBids(job) {
		found, err := r.owns(ctx, job, bid, new(v1alpha1.ClientBid))
		if err != nil {
			return 0, err
		}
		if !found && len(missing) < bidsPerPass {
			missing = append(missing, bid)
		}
	}
	if missing == nil {
		return 0, nil
	}
	var group errgroup.Group
	group.SetLimit(parallelRequests)
	for _, bid := range missing {
		group.Go(func() error { return r.create(ctx, job, bid, child.Simulator) })
	}
	return cacheDelay, group.Wait()
}

// owns reports whether a job's child exists, reading it into scratch. A namesake that is not the
// job's is an error; one left by an earlier job goes away by itself.
func (r *Reconciler) owns(ctx context.Context, job *v1alpha1.FederatedJob, wanted, scratch client.Object) (bool, error) {
	if err := r.Client.Get(ctx, client.ObjectKeyFromObject(wanted), scratch, client.UnsafeDisableDeepCopy); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	if !metav1.IsControlledBy(scratch, job) {
		kind, _ := r.Client.GroupVersionKindFor(scratch)
		return false, fmt.Errorf("the job needs the name of %s %s, which it does not own", kind.Kind, scratch.GetName())
	}
	return true, nil
}

func (r *Reconciler) create(ctx context.Context, job *v1alpha1.FederatedJob, object client.Object, component string) error {
	object.SetLabels(child.Labels(job, component))
	object.SetOwnerReferences(child.OwnedBy(job, v1alpha1.KindJob))
	return client.IgnoreAlreadyExists(r.Client.Create(ctx, object))
}

// invite puts the invitation in each selected namespace and takes it out of others. A namespace
// that refuses it holds up nobody else: the job gets a warning, and it is tried again.
func (r *Reconciler) invite(ctx context.Context, job *v1alpha1.FederatedJob, invitation *tender.Invitation) (again time.Duration, err error) {
	var namespaces corev1.NamespaceList
	if err := r.Client.List(ctx, &namespaces, client.UnsafeDisableDeepCopy); err != nil {
		return 0, err
	}
	selects, text := child.Selects(job), invitation.Text()
	for i := range namespaces.Items {
		namespace := &namespaces.Items[i]
		if !namespace.DeletionTimestamp.IsZero() {
			continue
		}
		wanted := &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: namespace.Name, Name: tender.InvitationName(invitation.JobName()), Labels: child.Labels(job, child.Invitation),
			},
			Data: map[string]string{tender.InvitationKey: text},
		}
		if err := r.syncInvitation(ctx, wanted, selects(namespace)); err != nil {
			r.Status.Events.Eventf(job, nil, corev1.EventTypeWarning, "NotInvited", "Invite", "namespace %s: %.800v", namespace.Name, err)
			again = invitationRetry
		}
	}
	return again, nil
}

func (r *Reconciler) syncInvitation(ctx context.Context, wanted *corev1.ConfigMap, invited bool) error {
	var found corev1.ConfigMap
	err := r.Client.Get(ctx, client.ObjectKeyFromObject(wanted), &found, client.UnsafeDisableDeepCopy)
	switch {
	case client.IgnoreNotFound(err) != nil:
		return err
	case !invited && err == nil:
		return client.IgnoreNotFound(r.Client.Delete(ctx, wanted))
	case !invited || found.Data[tender.InvitationKey] == wanted.Data[tender.InvitationKey]:
		return nil
	}
	if err := r.Client.Create(ctx, wanted); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return r.Client.Update(ctx, wanted)
}
