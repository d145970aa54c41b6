package vertical

import (
	"errors"
	"fmt"
)

// Cause is why a party cannot take part. It is fit for a condition's reason.
type Cause string

// The causes of a PartyError.
const (
	TooFewColumns Cause = "TooFewColumns"
	NoCommonRows  Cause = "NoCommonRows"
	TooFewRows    Cause = "TooFewRows"
	TooLarge      Cause = "TooLarge"
)

// PartyError means that a party must be dropped, unpaid for this session. It
// comes before any member has sent anything computed from its values or labels.
// The owner, the key holder and that party all return it.
type PartyError struct {
	Party string `json:"party"`
	Cause Cause  `json:"cause"`
	// Detail holds no id, value or count of rows.
	Detail string `json:"detail"`
}

func (e *PartyError) Error() string { return fmt.Sprintf("party %s: %s", e.Party, e.Detail) }

var (
	// ErrCalledOff is what a party returns when the session ends through no fault of its own.
	ErrCalledOff = errors.New("the key holder called the session off")
	// ErrDiverged means that the learning rate is too large for the data.
	ErrDiverged = errors.New("training diverged")
)

// PeerError means that a message did not arrive or was not understood. When the
// context ends, it says whom the role was waiting for. Unlike the other errors of
// a session, it may go away on another try.
type PeerError struct {
	Peer, Topic string
	Err         error
}

func (e *PeerError) Error() string {
	return fmt.Sprintf("exchanging %q with %s: %v", e.Topic, e.Peer, e.Err)
}

func (e *PeerError) Unwrap() error { return e.Err }

var errMalformed = errors.New("the message is malformed")

func malformed(peer, topic string) error { return &PeerError{peer, topic, errMalformed} }

// refusal carries the key holder's error to a member. An empty one is ErrCalledOff.
type refusal struct {
	Party    *PartyError
	Text     string
	Diverged bool
	Peer     *struct{ Name, Topic string }
}

// newRefusal returns what a member may know of err.
func newRefusal(err error, member string) *refusal {
	if party, ok := errors.AsType[*PartyError](err); ok && (member == Owner || member == party.Party) {
		return &refusal{Party: party}
	}
	if member != Owner {
		return &refusal{}
	}
	if peer, ok := errors.AsType[*PeerError](err); ok {
		return &refusal{Text: peer.Err.Error(), Peer: &struct{ Name, Topic string }{peer.Peer, peer.Topic}}
	}
	return &refusal{Text: err.Error(), Diverged: errors.Is(err, ErrDiverged)}
}

func (r *refusal) err() error {
	switch {
	case r.Party != nil:
		return r.Party
	case r.Peer != nil:
		return &PeerError{r.Peer.Name, r.Peer.Topic, r}
	case r.Text == "":
		return ErrCalledOff
	}
	return r
}

func (r *refusal) Error() string { return r.Text }

func (r *refusal) Is(target error) bool { return r.Diverged && target == ErrDiverged }
