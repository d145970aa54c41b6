package child

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fedauction/fedauction/api/v1alpha1"
)

// gather is how long an event waits for others.
const gather = time.Second

// Gathered enqueues what an event maps to after a short delay, so that a flood of bids or pods costs
// their job a few passes and status writes, not one for each.
func Gathered(to handler.MapFunc) handler.EventHandler {
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	soon := func(ctx context.Context, q queue, objects ...client.Object) {
		for _, object := range objects {
			for _, request := range to(ctx, object) {
				q.AddAfter(request, gather)
			}
		}
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) { soon(ctx, q, e.Object) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) { soon(ctx, q, e.ObjectOld, e.ObjectNew) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { soon(ctx, q, e.Object) },
	}
}

// Requests returns a request for each cached object in a listing.
func Requests(ctx context.Context, reader client.Reader, list client.ObjectList, where client.ListOption) (requests []reconcile.Request) {
	err := reader.List(ctx, list, where, client.UnsafeDisableDeepCopy)
	if err == nil {
		err = meta.EachListItem(list, func(item runtime.Object) error {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(item.(client.Object))})
			return nil
		})
	}
	if err != nil {
		logf.FromContext(ctx).Error(err, "Listing the objects that an event concerns")
	}
	return requests
}

// Is passes the events of one component's objects.
func Is(component string) predicate.Predicate {
	return predicate.NewPredicateFuncs(func(object client.Object) bool { return object.GetLabels()[v1alpha1.LabelComponent] == component })
}
