// Package aggregator runs a job's rounds: it hands out the model, averages the updates, measures
// the result, and commits model, round and pay in one step.
package aggregator

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/fedauction/fedauction/internal/learn/metrics"
	"github.com/fedauction/fedauction/internal/learn/model"
	"github.com/fedauction/fedauction/internal/market"
	"github.com/fedauction/fedauction/internal/report"
	"github.com/fedauction/fedauction/workers/protocol"
	"github.com/fedauction/fedauction/workers/volume"
)

// The reasons why Submit refuses an update. Any other error from it ends the federation.
var (
	ErrStale     = errors.New("the update's round is not open, or the client has answered it")
	ErrMalformed = errors.New("the update is malformed")
)

var checkpointFile = volume.File{Name: "checkpoint", Version: 1}

// books is the checkpoint's header. Its weights are the model after the last of Rounds.
type books struct {
	JobUID    string          `json:"jobUID"`
	Rounds    []report.Round  `json:"rounds"`
	Delivered []int           `json:"delivered"`
	Final     *metrics.Scores `json:"final,omitempty"`
}

// Federation is a job in training. It is safe for concurrent use.
type Federation struct {
	home      *Home
	roster    *protocol.Roster
	model     *model.Model
	positions map[market.ID]int
	samples   float64

	mu          sync.Mutex
	books       books
	weights     []float32 // Replaced each round and never changed, so tasks share it.
	average     average
	answered    []bool
	outstanding int
	opened      time.Time
	next        chan struct{} // Closed when the open round commits.
	failure     error
}

func newFederation(home *Home, roster *protocol.Roster) (*Federation, error) {
	m, err := model.New(roster.Plan.Model)
	if err != nil {
		return nil, err
	}
	clients := len(roster.Auction.Winners)
	f := &Federation{
		home: home, roster: roster, model: m, positions: make(map[market.ID]int, clients),
		weights: m.Init(roster.Seed), average: average{sum: make([]int64, m.Size())}, answered: make([]bool, clients),
		books: books{JobUID: roster.Plan.JobUID, Delivered: make([]int, clients)},
	}
	for i, contract := range roster.Auction.Winners {
		f.positions[contract.Client] = i
		f.samples += float64(contract.Samples)
	}
	if _, err := home.state.Load(checkpointFile, &f.books, f.weights); err != nil {
		return nil, err
	}
	if f.books.JobUID != roster.Plan.JobUID || len(f.books.Delivered) != clients {
		return nil, errors.New("the checkpoint belongs to another job")
	}
	return f, f.advance()
}

// advance opens the next round or, after the last, writes the outputs.
func (f *Federation) advance() error {
	f.next = make(chan struct{})
	if f.books.Final != nil {
		return f.writeOutputs()
	}
	clear(f.answered)
	f.outstanding, f.opened = len(f.answered), time.Now()
	return nil
}

// Roster returns the contracts and the plan.
func (f *Federation) Roster() *protocol.Roster { return f.roster }

// Task returns the open round for those of the given clients that have not answered it, with the
// weights to train from, which must not be changed. The channel closes when that round commits.
func (f *Federation) Task(clients []int) (protocol.Task, []float32, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	task := protocol.Task{Round: len(f.books.Rounds) + 1}
	for _, i := range clients {
		if f.wants(task.Round, i) {
			task.Clients = append(task.Clients, f.roster.Auction.Winners[i].Client)
		}
	}
	return task, f.weights, f.next
}

func (f *Federation) wants(round, client int) bool {
	return f.outstanding > 0 && round == len(f.books.Rounds)+1 && !f.answered[client]
}

// Submit counts a client's update. The last update of a round commits it before Submit returns.
func (f *Federation) Submit(round int, id market.ID, update []float32) error {
	client, ok := f.positions[id]
	if !ok || len(update) != f.model.Size() {
		return fmt.Errorf("%w: it must come from a client under contract and have %d weights", ErrMalformed, f.model.Size())
	}
	if err := checkUpdate(update); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failure != nil {
		return f.failure
	}
	if !f.wants(round, client) {
		return ErrStale
	}
	f.average.add(update, float64(f.roster.Auction.Winners[client].Samples)/f.samples)
	f.answered[client] = true
	if f.outstanding--; f.outstanding == 0 {
		if err := f.commit(round); err != nil {
			f.failure = fmt.Errorf("committing round %d: %w", round, err)
		}
	}
	return f.failure
}

// commit makes the round count. Nothing of it is visible before it is on the volume.
func (f *Federation) commit(round int) error {
	weights, next := f.average.take(), f.books
	logits := f.model.Logits(weights, f.home.evaluation, runtime.GOMAXPROCS(0))
	labels, classes := f.home.evaluation.Labels(), f.roster.Plan.Model.Classes
	var scores metrics.Scores
	if round < f.roster.Plan.Rounds {
		scores = metrics.Quick(logits, labels, classes)
	} else {
		scores = metrics.Full(logits, labels, classes)
		next.Final = &scores
	}
	next.Rounds = append(next.Rounds, report.Round{
		Round: round, Participants: len(f.answered), Seconds: time.Since(f.opened).Round(time.Microsecond).Seconds(),
		Accuracy: scores.Accuracy, Loss: scores.Loss, F1: scores.F1,
	})
	next.Delivered = slices.Clone(next.Delivered)
	for i := range next.Delivered {
		next.Delivered[i]++
	}
	if err := f.home.state.Save(checkpointFile, next, weights); err != nil {
		return err
	}
	f.books, f.weights = next, weights
	close(f.next)
	return f.advance()
}

// Progress returns the state of training.
func (f *Federation) Progress() protocol.Progress {
	f.mu.Lock()
	defer f.mu.Unlock()
	p := protocol.Progress{Delivered: f.books.Delivered, Outstanding: f.outstanding}
	if n := len(f.books.Rounds); n > 0 {
		p.Latest = f.books.Rounds[n-1]
	}
	if f.books.Final != nil && f.failure == nil {
		p.Done, p.AUC = true, f.books.Final.AUC
	}
	for i := 0; i < len(f.answered) && len(p.Awaited) < min(f.outstanding, protocol.MaxAwaited); i++ {
		if !f.answered[i] {
			p.Awaited = append(p.Awaited, i)
		}
	}
	return p
}
