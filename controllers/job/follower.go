package job

import (
	"context"
	"fmt"
	"reflect"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/controllers/board"
	"github.com/fedauction/fedauction/controllers/pods"
	"github.com/fedauction/fedauction/workers/identity"
	"github.com/fedauction/fedauction/workers/protocol"
)

const (
	// pollInterval also bounds how often progress rewrites a job's status.
	pollInterval = time.Second
	pollTimeout  = time.Minute
	// bidWritesPerSecond spaces out the updates of a large job's bids while it trains.
	bidWritesPerSecond = 20
)

// Follower talks to aggregators outside Reconcile, so that a slow one holds up no other job, and
// posts what they say on the board.
type Follower struct {
	ctx   context.Context
	board *board.Board
	dial  protocol.DialFunc

	mu    sync.Mutex
	tasks map[types.UID]*task
}

type task struct {
	training bool
	cancel   context.CancelFunc
	done     chan struct{}
}

// NewFollower returns a follower whose work ends with ctx. A nil dial uses the network directly.
func NewFollower(ctx context.Context, b *board.Board, dial protocol.DialFunc) *Follower {
	return &Follower{ctx: ctx, board: b, dial: dial, tasks: map[types.UID]*task{}}
}

// Survey asks a job's aggregator for its survey until it gives one.
func (f *Follower) Survey(job *v1alpha1.FederatedJob, authority *identity.Authority) error {
	return f.follow(job, authority, false, func(ctx context.Context, aggregator *protocol.Client, view *board.View) (bool, error) {
		survey, err := aggregator.Survey(ctx)
		if err == nil {
			err = survey.Schema.Validate()
		}
		if err == nil {
			view.Survey = &survey
		}
		return err == nil, err
	})
}

// Train gives a job's aggregator the roster whenever it lacks one, and follows its progress.
func (f *Follower) Train(job *v1alpha1.FederatedJob, authority *identity.Authority, roster *protocol.Roster) error {
	uid, shownRound, shownAt := job.UID, 0, time.Time{}
	spacing := time.Duration(len(roster.Auction.Winners)) * time.Second / bidWritesPerSecond
	return f.follow(job, authority, true, func(ctx context.Context, aggregator *protocol.Client, view *board.View) (bool, error) {
		// The bids are shown what the last poll posted. The end of the job wakes them by its record.
		if posted := f.board.View(uid).Progress; posted != nil && posted.Latest.Round != shownRound && time.Since(shownAt) >= spacing {
			shownRound, shownAt = posted.Latest.Round, time.Now()
			for _, contract := range roster.Auction.Winners {
				f.board.Bids.Ring(types.NamespacedName(contract.Client))
			}
		}
		progress, err := aggregator.Progress(ctx)
		if protocol.HasStatus(err, protocol.StatusNoRoster) {
			return false, aggregator.SendRoster(ctx, roster)
		}
		if err == nil {
			err = roster.Check(progress)
		}
		if err == nil {
			view.Progress = &progress
		}
		return err == nil && progress.Done, err
	})
}

// poll asks an aggregator once, notes the answer in view, and reports whether that is all.
type poll func(ctx context.Context, aggregator *protocol.Client, view *board.View) (finished bool, err error)

func (f *Follower) follow(job *v1alpha1.FederatedJob, authority *identity.Authority, training bool, ask poll) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if running := f.tasks[job.UID]; running != nil && running.training == training {
		return nil
	}
	f.stop(job.UID)
	credentials, err := authority.Issue(identity.Peer{Role: identity.Operator})
	if err != nil {
		return err
	}
	aggregator, err := protocol.NewClient(pods.Address(job), credentials, f.dial)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(f.ctx)
	t := &task{training: training, cancel: cancel, done: make(chan struct{})}
	f.tasks[job.UID] = t
	go func(name types.NamespacedName, uid types.UID) {
		defer close(t.done)
		defer aggregator.Close()
		for !f.pollOnce(ctx, name, uid, aggregator, ask) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pollInterval):
			}
		}
	}(client.ObjectKeyFromObject(job), job.UID)
	return nil
}

func (f *Follower) pollOnce(ctx context.Context, name types.NamespacedName, uid types.UID, aggregator *protocol.Client, ask poll) bool {
	limited, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	before := f.board.View(uid)
	after := before
	finished, err := ask(limited, aggregator, &after)
	if ctx.Err() != nil {
		return true
	}
	if after.Problem = ""; err != nil {
		after.Problem = fmt.Sprintf("waiting for the aggregator: %v", err)
	}
	if !reflect.DeepEqual(before, after) {
		f.board.Post(uid, func(v *board.View) { v.Survey, v.Progress, v.Problem = after.Survey, after.Progress, after.Problem })
		f.board.Jobs.Ring(name)
	}
	return finished
}

// Stop ends the following of a job, and takes it off the board.
func (f *Follower) Stop(job types.UID) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stop(job)
	f.board.Erase(job)
}

func (f *Follower) stop(job types.UID) {
	if t := f.tasks[job]; t != nil {
		t.cancel()
		<-t.done
		delete(f.tasks, job)
	}
}
