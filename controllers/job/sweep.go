package job

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/controllers/child"
)

// sweep removes the records and invitations of earlier jobs with a name. Owner references cannot do
// it, since they do not cross namespaces. The current job is nil if there is none.
func (r *Reconciler) sweep(ctx context.Context, name types.NamespacedName, current *v1alpha1.FederatedJob) error {
	var secrets corev1.SecretList
	var invitations corev1.ConfigMapList
	for _, list := range []client.ObjectList{&secrets, &invitations} {
		if err := r.Client.List(ctx, list, child.OfJob(name), client.UnsafeDisableDeepCopy); err != nil {
			return err
		}
	}
	var stale []client.Object
	for i := range secrets.Items {
		stale = appendStale(stale, &secrets.Items[i], current)
	}
	for i := range invitations.Items {
		stale = appendStale(stale, &invitations.Items[i], current)
	}
	if stale == nil {
		return nil
	}
	// The cache may be behind, and a live job must never lose its records.
	current, err := child.LiveJob(ctx, r.Live, name)
	if err != nil {
		return err
	}
	var errs []error
	for _, object := range stale {
		if belongsTo(object, current) {
			continue
		}
		if secret, isRecord := object.(*corev1.Secret); isRecord {
			r.Follower.Stop(jobUID(secret))
			errs = append(errs, r.Records.Forget(ctx, secret))
			continue
		}
		// A new job of the name may have just rewritten the invitation.
		err := r.Client.Delete(ctx, object, client.Preconditions{ResourceVersion: new(object.GetResourceVersion())})
		if !apierrors.IsConflict(err) {
			errs = append(errs, client.IgnoreNotFound(err))
		}
	}
	return errors.Join(errs...)
}

func appendStale(stale []client.Object, object client.Object, current *v1alpha1.FederatedJob) []client.Object {
	if belongsTo(object, current) {
		return stale
	}
	return append(stale, object.DeepCopyObject().(client.Object))
}

func belongsTo(object client.Object, job *v1alpha1.FederatedJob) bool {
	return job != nil && jobUID(object) == job.UID
}

func jobUID(object client.Object) types.UID {
	return types.UID(object.GetLabels()[v1alpha1.LabelJobUID])
}
