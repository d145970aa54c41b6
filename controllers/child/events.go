package child

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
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
	return enqueuing(to, func(q queue, requests []reconcile.Request) {
		for _, request := range requests {
			q.AddAfter(request, gather)
		}
	})
}

// crowd is the number of requests from one event beyond which they go to the back of the queue.
const crowd = 200

// Fairly enqueues what an event maps to, a crowd of them behind all other work. One job's thousands
// of bids then do not keep another's winners from their workers.
func Fairly(to handler.MapFunc) handler.EventHandler {
	return enqueuing(to, func(q queue, requests []reconcile.Request) {
		if prioritised, ok := q.(priorityqueue.PriorityQueue[reconcile.Request]); ok && len(requests) > crowd {
			prioritised.AddWithOpts(priorityqueue.AddOpts{Priority: new(handler.LowPriority)}, requests...)
			return
		}
		for _, request := range requests {
			q.Add(request)
		}
	})
}

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

func enqueuing(to handler.MapFunc, add func(queue, []reconcile.Request)) handler.EventHandler {
	handle := func(ctx context.Context, q queue, objects ...client.Object) {
		for _, object := range objects {
			add(q, to(ctx, object))
		}
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) { handle(ctx, q, e.Object) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) { handle(ctx, q, e.ObjectOld, e.ObjectNew) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { handle(ctx, q, e.Object) },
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
