// Package board holds what the controllers learn outside the API server, and wakes those whom it
// concerns. Nothing on it has to outlive the process: a new leader learns it again.
package board

import (
	"context"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fedauction/fedauction/workers/protocol"
)

// View is what is known of one job. Its parts are replaced and never changed.
type View struct {
	Aggregator
	Finding Finding

	// Admissions and Bidding come from the round's controller while the auction is open.
	Admissions map[types.UID]Admission
	Bidding    string
}

// Aggregator is what a job's aggregator last said.
type Aggregator struct {
	Survey   *protocol.Survey
	Progress *protocol.Progress
	// Problem says why it last did not answer.
	Problem string
}

// Finding is why a vertical job's key holder will not go on with one revision of the roster.
type Finding struct {
	Revision string
	// Err names a party to replace, or else ends the job.
	Err error
}

// ForgetAggregator is for when the aggregator is stopped.
func (v *View) ForgetAggregator() { v.Aggregator = Aggregator{} }

// Admission is the standing of one generation of a bid in an open auction.
type Admission struct {
	Generation int64
	// Fault is what is wrong with the bid itself. It is kept so that an envelope is opened once.
	Fault error
	// Refusal is why the bid does not count, which may also be a limit on the number of bids.
	Refusal string
}

// Board is safe for concurrent use.
type Board struct {
	// Jobs and Bids are sources for those kinds' controllers.
	Jobs, Bids Bell

	mu    sync.RWMutex
	views map[types.UID]View
}

// View returns what is known of a job.
func (b *Board) View(job types.UID) View {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return b.views[job]
}

// Post changes what is known of a job.
func (b *Board) Post(job types.UID, change func(*View)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.views == nil {
		b.views = map[types.UID]View{}
	}
	view := b.views[job]
	change(&view)
	b.views[job] = view
}

// Erase forgets a job.
func (b *Board) Erase(job types.UID) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.views, job)
}

// Bell is a source of reconcile requests that anyone can ring.
type Bell struct {
	queue atomic.Value
}

// Start connects the bell to a controller's queue.
func (b *Bell) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	b.queue.Store(queue)
	return nil
}

// Ring asks for an object to be reconciled. Before Start it does nothing, as a controller begins by
// reconciling everything.
func (b *Bell) Ring(name types.NamespacedName) {
	if queue, ok := b.queue.Load().(workqueue.TypedRateLimitingInterface[reconcile.Request]); ok {
		queue.Add(reconcile.Request{NamespacedName: name})
	}
}

// String names the source in logs.
func (b *Bell) String() string { return "board" }
