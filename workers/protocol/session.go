package protocol

import (
	"context"
	"encoding/json"
	"io"
	"math"
	"net/http"
	"net/url"

	"github.com/fedauction/fedauction/workers/vertical"
)

// PathMail is the aggregator's mailbox for vertical sessions.
const PathMail = "/v1/mail"

// AttributeFeatures is the attribute in which a vertical bid promises its number of columns.
const AttributeFeatures = "features"

// Vertical is the part of a plan for data that is split by columns.
type Vertical struct {
	// ID is the owner's id column, and a party's unless it names another.
	ID           string  `json:"id"`
	Seed         int64   `json:"seed"`
	TestFraction float64 `json:"testFraction"`
	// Keys are the key holder's public keys.
	Keys json.RawMessage `json:"keys"`
}

// Attempt is one try at a vertical session. When any role fails, the aggregator starts another.
type Attempt struct {
	ID         string   `json:"id"`
	Parties    []string `json:"parties"`
	FirstRound int      `json:"firstRound"`
}

// Session returns the session that starts at a round and runs to the next auction or the end.
func (p Plan) Session(firstRound int, parties []vertical.Party) vertical.Session {
	last := p.Rounds
	if p.EveryRounds > 0 {
		last = min(last, ((firstRound-1)/p.EveryRounds+1)*p.EveryRounds)
	}
	return vertical.Session{
		Job: p.JobUID, Parties: parties, FirstRound: firstRound, LastRound: last, Final: last == p.Rounds,
		LearningRate: p.LearningRate, Seed: p.Vertical.Seed, TestFraction: p.Vertical.TestFraction,
	}
}

// Session returns the session of the clients in service after so many rounds.
func (r *Roster) Session(committed int) vertical.Session {
	var parties []vertical.Party
	for _, contract := range r.Serving() {
		columns := math.Ceil(min(max(contract.Attributes[AttributeFeatures], 0), math.MaxInt32))
		parties = append(parties, vertical.Party{Name: contract.Client.String(), Columns: int(columns)})
	}
	return r.Plan.Session(committed+1, parties)
}

// NextAttempt waits for an attempt other than the one done. It returns one without an ID if none
// came in PollTime.
func (c *Client) NextAttempt(ctx context.Context, done string) (attempt Attempt, err error) {
	err = c.call(ctx, http.MethodGet, PathMail+"/attempt", url.Values{"done": {done}}, nil, decodeInto(&attempt, 1<<20))
	return attempt, err
}

// Abandon tells the aggregator that this role has failed in an attempt, which has to start again.
func (c *Client) Abandon(ctx context.Context, attempt string) error {
	return c.call(ctx, http.MethodDelete, PathMail+"/attempt", url.Values{"attempt": {attempt}}, nil, nil)
}

// Link returns the caller's link in an attempt. The aggregator takes the caller's name from its
// certificate, and answers StatusStale once the attempt is over.
func (c *Client) Link(attempt string) vertical.Link { return mailLink{c, attempt} }

type mailLink struct {
	client  *Client
	attempt string
}

func (l mailLink) query(peer, topic string) url.Values {
	return url.Values{"attempt": {l.attempt}, "peer": {peer}, "topic": {topic}}
}

func (l mailLink) Send(ctx context.Context, to, topic string, payload []byte) error {
	return Persist(ctx, func() error { return l.client.call(ctx, http.MethodPut, PathMail, l.query(to, topic), payload, nil) })
}

func (l mailLink) Receive(ctx context.Context, from, topic string) (payload []byte, err error) {
	for arrived := false; !arrived && err == nil; {
		err = Persist(ctx, func() error {
			return l.client.call(ctx, http.MethodGet, PathMail, l.query(from, topic), nil, func(body io.Reader) (err error) {
				payload, err = io.ReadAll(io.LimitReader(body, vertical.MaxMessageBytes))
				arrived = err == nil
				return err
			})
		})
	}
	return payload, err
}
