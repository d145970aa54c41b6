package aggregator

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/fedauction/fedauction/workers/identity"
	"github.com/fedauction/fedauction/workers/protocol"
	"github.com/fedauction/fedauction/workers/vertical"
)

// retryDelay spaces out the attempts at a session.
const retryDelay = time.Second

// relay plays the owner in a vertical job, and carries the other roles' messages.
type relay struct {
	mu      sync.Mutex
	current *attempt
	next    chan struct{} // Closed when current is replaced.
}

// attempt is one try at a session. Its context ends when it is over.
type attempt struct {
	protocol.Attempt
	opening *Opening
	mailbox vertical.Mailbox
	ctx     context.Context
	abandon context.CancelFunc
}

func (r *relay) look() (*attempt, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.next == nil {
		r.next = make(chan struct{})
	}
	return r.current, r.next
}

func (r *relay) publish(a *attempt) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.next != nil {
		close(r.next)
	}
	r.current, r.next = a, nil
}

// runSessions holds each session that falls due until ctx ends.
func (s *server) runSessions(ctx context.Context) {
	select {
	case <-s.started:
	case <-ctx.Done():
		return
	}
	for s.federation.Roster().Plan.Vertical != nil && ctx.Err() == nil {
		opening, changed := s.federation.Session()
		var retry <-chan time.Time
		if opening != nil {
			_ = s.fatal(s.try(ctx, opening, changed))
			retry = time.After(retryDelay)
		}
		s.relay.publish(nil)
		select {
		case <-changed:
		case <-retry:
		case <-ctx.Done():
		}
	}
}

func (s *server) try(ctx context.Context, opening *Opening, changed <-chan struct{}) error {
	keys, err := vertical.ParsePublicKeys(s.federation.Roster().Plan.Vertical.Keys)
	if err != nil {
		return err
	}
	a := &attempt{Attempt: protocol.Attempt{ID: rand.Text(), FirstRound: opening.FirstRound}, opening: opening}
	for _, party := range opening.Parties {
		a.Parties = append(a.Parties, party.Name)
	}
	a.ctx, a.abandon = context.WithCancel(ctx)
	defer a.abandon()
	go func() {
		select {
		case <-changed:
			a.abandon()
		case <-a.ctx.Done():
		}
	}()
	s.federation.Attend(opening, "")
	s.relay.publish(a)
	s.log.Info("Starting a session", "firstRound", opening.FirstRound, "lastRound", opening.LastRound)

	result, err := vertical.RunOwner(a.ctx, a.mailbox.Link(vertical.Owner), opening.Session, keys, s.home.table, opening.State)
	_, passing := errors.AsType[*vertical.PeerError](err)
	if _, dropped := errors.AsType[*vertical.PartyError](err); dropped {
		// The key holder has told the operator, which calls an auction.
		s.log.Info("Waiting for a party to be replaced", "reason", err.Error())
		<-a.ctx.Done()
		return nil
	}
	if err != nil && (passing || a.ctx.Err() != nil) {
		s.log.Info("The session has to start again", "reason", err.Error())
		return nil
	}
	return s.federation.Conclude(opening, result, err)
}

// roleOf returns a peer's name in a session.
func roleOf(peer identity.Peer) string {
	if peer.Role == identity.Operator {
		return vertical.KeyHolder
	}
	return peer.Name
}

func (a *attempt) includes(role string) bool {
	return a != nil && a.ctx.Err() == nil && (role == vertical.KeyHolder || slices.Contains(a.Parties, role))
}

// getAttempt gives a role the present attempt unless it has done its part. One that has restarted
// does its part again, which the mailbox notices.
func (s *server) getAttempt(w http.ResponseWriter, r *http.Request, peer identity.Peer) error {
	timeout := time.After(protocol.PollTime)
	for {
		_, changed := s.federation.Session()
		if err := s.federation.Standing(clientOf(peer)); err != nil {
			return s.fatal(err)
		}
		a, next := s.relay.look()
		if a.includes(roleOf(peer)) && a.ID != r.URL.Query().Get("done") {
			s.federation.Attend(a.opening, roleOf(peer))
			return json.NewEncoder(w).Encode(a.Attempt)
		}
		select {
		case <-next:
		case <-changed:
		case <-timeout:
			return s.done(w, nil)
		case <-r.Context().Done():
			return r.Context().Err()
		}
	}
}

// mailHandler answers a role of the present attempt.
type mailHandler func(w http.ResponseWriter, r *http.Request, a *attempt, role string) error

var errOver = refuse(protocol.StatusStale, "the attempt is over")

func (s *server) inAttempt(handle mailHandler) handler {
	return s.once(protocol.PollTime, func(w http.ResponseWriter, r *http.Request, peer identity.Peer) error {
		a, _ := s.relay.look()
		if !a.includes(roleOf(peer)) || a.ID != r.URL.Query().Get("attempt") {
			return errOver
		}
		return handle(w, r, a, roleOf(peer))
	})
}

func (s *server) deleteAttempt(w http.ResponseWriter, _ *http.Request, a *attempt, _ string) error {
	a.abandon()
	return s.done(w, nil)
}

func (s *server) putMail(w http.ResponseWriter, r *http.Request, a *attempt, role string) error {
	if r.ContentLength < 0 || r.ContentLength > vertical.MaxMessageBytes {
		return refuse(http.StatusRequestEntityTooLarge, "%v", vertical.ErrMessageTooLarge)
	}
	payload := make([]byte, r.ContentLength)
	if _, err := io.ReadFull(r.Body, payload); err != nil {
		return err
	}
	if err := a.mailbox.Put(role, r.URL.Query().Get("peer"), r.URL.Query().Get("topic"), payload); err != nil {
		a.abandon()
		return refuse(protocol.StatusStale, "%v", err)
	}
	return s.done(w, nil)
}

func (s *server) getMail(w http.ResponseWriter, r *http.Request, a *attempt, role string) error {
	ctx, cancel := context.WithTimeout(r.Context(), protocol.PollTime)
	defer cancel()
	defer context.AfterFunc(a.ctx, cancel)()
	payload, err := a.mailbox.Get(ctx, r.URL.Query().Get("peer"), role, r.URL.Query().Get("topic"))
	switch {
	case err == nil:
		w.Header().Set("Content-Type", "application/octet-stream")
		_, err = w.Write(payload)
		return err
	case a.ctx.Err() != nil:
		return errOver
	}
	return s.done(w, nil)
}
