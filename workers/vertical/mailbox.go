package vertical

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
)

// Link carries one role's messages. Each sender, receiver and topic has at most
// one, of up to MaxMessageBytes. Topics are lower-case letters, digits and dots.
// Neither side changes a payload once it is sent.
type Link interface {
	// Send never waits for the receiver.
	Send(ctx context.Context, to, topic string, payload []byte) error
	// Receive waits until the message is there, or ctx ends.
	Receive(ctx context.Context, from, topic string) ([]byte, error)
}

// Limits on a Mailbox.
const (
	MaxMessageBytes = 16 << 20
	MaxMailboxBytes = 2 << 30
	maxMessages     = 1 << 17
	maxNameBytes    = 512
)

// The errors of Mailbox.Put.
var (
	ErrMessageTooLarge = fmt.Errorf("a message is over the limit of %d MiB, or a name or topic over %d bytes",
		MaxMessageBytes>>20, maxNameBytes)
	ErrMailboxFull = fmt.Errorf("the mailbox is over the limit of %d GiB or %d messages", MaxMailboxBytes>>30, maxMessages)
	// ErrConflict means that the sender has started again, so the session must too.
	ErrConflict = errors.New("a different message was already sent on this topic")
)

// Mailbox holds in memory the messages of one try at a session. Its zero value is
// empty and ready, and it is safe for concurrent use.
//
// Whoever serves it must let a caller Put only from its own name and Get only to
// it. Above all, the key holder must not get the members' messages to each other,
// which hold rows under its key.
type Mailbox struct {
	mutex    sync.Mutex
	messages map[address][]byte
	size     int64
	arrival  chan struct{} // closed by the next Put
}

type address struct{ from, to, topic string }

// Put stores a message, and keeps the slice. Putting the same bytes again does
// nothing, so a request can be retried.
func (m *Mailbox) Put(from, to, topic string, payload []byte) error {
	if len(payload) > MaxMessageBytes || max(len(from), len(to), len(topic)) > maxNameBytes {
		return ErrMessageTooLarge
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	at := address{from, to, topic}
	switch earlier, sent := m.messages[at]; {
	case sent && bytes.Equal(earlier, payload):
		return nil
	case sent:
		return ErrConflict
	case len(m.messages) == maxMessages || m.size+int64(len(payload)) > MaxMailboxBytes:
		return ErrMailboxFull
	case m.messages == nil:
		m.messages = map[address][]byte{}
	}
	m.messages[at] = payload
	m.size += int64(len(payload))
	if m.arrival != nil {
		close(m.arrival)
		m.arrival = nil
	}
	return nil
}

// Get waits for a message until ctx ends. The message stays, so a request can be retried.
func (m *Mailbox) Get(ctx context.Context, from, to, topic string) ([]byte, error) {
	for {
		payload, arrival := m.look(address{from, to, topic})
		if arrival == nil {
			return payload, nil
		}
		select {
		case <-arrival:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// look returns the message, or else a channel to wait on.
func (m *Mailbox) look(at address) (payload []byte, arrival <-chan struct{}) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if payload, sent := m.messages[at]; sent {
		return payload, nil
	}
	if m.arrival == nil {
		m.arrival = make(chan struct{})
	}
	return nil, m.arrival
}

// Link returns the link of the role with this name.
func (m *Mailbox) Link(name string) Link { return mailboxLink{m, name} }

type mailboxLink struct {
	mailbox *Mailbox
	name    string
}

func (l mailboxLink) Send(_ context.Context, to, topic string, payload []byte) error {
	return l.mailbox.Put(l.name, to, topic, payload)
}

func (l mailboxLink) Receive(ctx context.Context, from, topic string) ([]byte, error) {
	return l.mailbox.Get(ctx, from, l.name, topic)
}
