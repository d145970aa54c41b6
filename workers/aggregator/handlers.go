package aggregator

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"github.com/fedauction/fedauction/internal/market"
	"github.com/fedauction/fedauction/workers/identity"
	"github.com/fedauction/fedauction/workers/protocol"
)

// server answers the operator and the workers.
type server struct {
	home   *Home
	survey protocol.Survey
	log    logr.Logger
	fail   func(error)

	starting sync.Mutex
	halted   bool
	started  chan struct{} // Closed once the fields below are set.

	federation *Federation
	byName     map[string]int
	intake     *intake
}

func (s *server) begin(roster *protocol.Roster, open func(*protocol.Roster) (*Federation, error)) error {
	federation, err := open(roster)
	if err != nil {
		return err
	}
	s.federation, s.intake = federation, newIntake(len(roster.Auction.Winners), federation.model.Size())
	s.byName = make(map[string]int, len(federation.positions))
	for id, i := range federation.positions {
		s.byName[id.String()] = i
	}
	close(s.started)
	s.log.Info("Training", "clients", len(s.byName), "roundsCommitted", federation.Progress().Latest.Round)
	return nil
}

// handler answers a request, or returns a *protocol.StatusError to refuse it. Any other error means
// that the connection is lost.
type handler func(http.ResponseWriter, *http.Request, identity.Peer) error

func refuse(code int, format string, args ...any) error {
	return &protocol.StatusError{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	route := func(pattern string, handle handler, roles ...identity.Role) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			err := refuse(http.StatusForbidden, "this role may not call %s", pattern)
			if peer := identity.PeerOf(r.TLS); slices.Contains(roles, peer.Role) {
				err = handle(w, r, peer)
			}
			if status, ok := errors.AsType[*protocol.StatusError](err); ok {
				http.Error(w, status.Message, status.Code)
			} else if err != nil {
				panic(http.ErrAbortHandler)
			}
		})
	}
	route("GET "+protocol.PathSurvey, s.getSurvey, identity.Operator)
	route("PUT "+protocol.PathRoster, s.putRoster, identity.Operator)
	route("GET "+protocol.PathProgress, s.once(0, s.getProgress), identity.Operator)
	route("GET "+protocol.PathAssignment, s.once(protocol.PollTime, s.getAssignment), identity.Simulator)
	route("GET "+protocol.PathTask, s.once(protocol.PollTime, s.getTask), identity.Worker, identity.Simulator)
	route("PUT "+protocol.PathUpdate, s.once(0, s.putUpdate), identity.Worker, identity.Simulator)
	return mux
}

// once holds a request for up to patience until training has begun.
func (s *server) once(patience time.Duration, handle handler) handler {
	return func(w http.ResponseWriter, r *http.Request, peer identity.Peer) error {
		if !s.hasStarted() {
			select {
			case <-s.started:
			case <-time.After(patience):
				return refuse(protocol.StatusNoRoster, "the operator has not sent the contracts yet")
			case <-r.Context().Done():
				return r.Context().Err()
			}
		}
		return handle(w, r, peer)
	}
}

func (s *server) hasStarted() bool {
	select {
	case <-s.started:
		return true
	default:
		return false
	}
}

func (s *server) getSurvey(w http.ResponseWriter, _ *http.Request, _ identity.Peer) error {
	return json.NewEncoder(w).Encode(s.survey)
}

func (s *server) getProgress(w http.ResponseWriter, _ *http.Request, _ identity.Peer) error {
	return json.NewEncoder(w).Encode(s.federation.Progress())
}

func (s *server) putRoster(w http.ResponseWriter, r *http.Request, _ identity.Peer) error {
	var roster protocol.Roster
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, protocol.MaxMessage)).Decode(&roster); err != nil {
		return refuse(http.StatusBadRequest, "reading the roster: %v", err)
	}
	s.starting.Lock()
	defer s.starting.Unlock()
	if s.halted {
		return errHalted
	}
	if !s.hasStarted() {
		if err := s.begin(&roster, s.home.Start); err != nil {
			s.fail(err)
			return err
		}
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// clientsOf returns the positions of the clients whose tasks a peer asks for.
func (s *server) clientsOf(r *http.Request, peer identity.Peer) ([]int, error) {
	simulation := s.federation.roster.Simulation
	if client, ok := s.byName[peer.Name]; ok && s.actsFor(peer, client) {
		return []int{client}, nil
	}
	pod, err := strconv.Atoi(r.URL.Query().Get("pod"))
	if peer.Role != identity.Simulator || simulation == nil || err != nil || pod < 0 || pod >= simulation.Pods {
		return nil, refuse(http.StatusForbidden, "no contract belongs to this worker")
	}
	return simulation.ClientsOf(pod), nil
}

func (s *server) actsFor(peer identity.Peer, client int) bool {
	roster := s.federation.roster
	if roster.Simulation != nil {
		return peer.Role == identity.Simulator
	}
	return peer == identity.Peer{Role: identity.Worker, Name: roster.Auction.Winners[client].Client.String()}
}

func (s *server) getAssignment(w http.ResponseWriter, r *http.Request, peer identity.Peer) error {
	clients, err := s.clientsOf(r, peer)
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(s.federation.roster.Assignment(clients))
}

// getTask keeps no state about who was asked. A worker gets the open round for as long as its
// update is missing, so a restart on either side needs no special case.
func (s *server) getTask(w http.ResponseWriter, r *http.Request, peer identity.Peer) error {
	clients, err := s.clientsOf(r, peer)
	if err != nil {
		return err
	}
	timeout := time.After(protocol.PollTime)
	for {
		task, weights, committed := s.federation.Task(clients)
		if len(task.Clients) > 0 {
			return writeTask(w, task, weights)
		}
		select {
		case <-committed:
		case <-timeout:
			w.WriteHeader(http.StatusNoContent)
			return nil
		case <-r.Context().Done():
			return r.Context().Err()
		}
	}
}

func writeTask(w http.ResponseWriter, task protocol.Task, weights []float32) error {
	header, err := protocol.EncodeHeader(task)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.Itoa(len(header)+4*len(weights)))
	if _, err := w.Write(header); err != nil {
		return err
	}
	_, err = w.Write(protocol.Bytes(weights))
	return err
}

func (s *server) putUpdate(w http.ResponseWriter, r *http.Request, peer identity.Peer) error {
	query := r.URL.Query()
	id := market.ID{Namespace: query.Get("namespace"), Name: query.Get("client")}
	client, ok := s.federation.positions[id]
	if !ok || !s.actsFor(peer, client) {
		return refuse(http.StatusForbidden, "this worker does not act for that client")
	}
	round, err := strconv.Atoi(query.Get("round"))
	if size := 4 * int64(s.federation.model.Size()); err != nil || r.ContentLength != size {
		return refuse(http.StatusBadRequest, "an update needs a round and exactly %d bytes", size)
	}
	update, release, err := s.intake.reserve(r.Context(), client)
	if err != nil {
		return err
	}
	defer release()
	if err := http.NewResponseController(w).SetReadDeadline(time.Now().Add(uploadTime(r.ContentLength))); err != nil {
		return err
	}
	if _, err := io.ReadFull(r.Body, protocol.Bytes(update)); err != nil {
		return err
	}
	switch err := s.federation.Submit(round, id, update); {
	case errors.Is(err, ErrStale):
		return refuse(protocol.StatusStale, "%v", err)
	case errors.Is(err, ErrMalformed):
		s.log.Info("Refused an update", "client", id.String(), "round", round, "reason", err.Error())
		return refuse(http.StatusUnprocessableEntity, "%v", err)
	case err != nil:
		s.fail(err)
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
