package aggregator

import (
	"github.com/fedauction/fedauction/internal/market"
	"github.com/fedauction/fedauction/workers/protocol"
)

// round is who has answered the open round. A nil round is closed, and wants nothing.
type round struct {
	// members gives the declared samples of the clients that may answer, and samples their sum when
	// the round opened.
	members map[market.ID]int
	samples int
	// expected are the members that the round waits for until its deadline. One that has missed a
	// deadline is not among them until it asks for work again, so it delays only one round.
	expected map[market.ID]bool
	// answers holds nil for an accepted update, and otherwise why it was refused.
	answers map[market.ID]error

	accepted, acceptedSamples int
	// possible counts the accepted updates and the members that have yet to answer.
	possible int
	refusal  error
	// held is set once the key holder of a vertical session has joined it.
	held bool
}

func newRound(contracts []protocol.Contract, expected func(market.ID) bool) *round {
	r := &round{
		members: make(map[market.ID]int, len(contracts)), expected: make(map[market.ID]bool, len(contracts)),
		answers: make(map[market.ID]error, len(contracts)), possible: len(contracts),
	}
	for _, contract := range contracts {
		r.members[contract.Client] = contract.Samples
		r.samples += contract.Samples
		if expected(contract.Client) {
			r.expected[contract.Client] = true
		}
	}
	return r
}

func (r *round) wants(client market.ID) bool {
	if r == nil {
		return false
	}
	_, member := r.members[client]
	_, answered := r.answers[client]
	return member && !answered
}

// ask reports whether a client is to be given the round, and if so expects its answer.
func (r *round) ask(client market.ID) bool {
	wanted := r.wants(client)
	if wanted {
		r.expected[client] = true
	}
	return wanted
}

// answer records an update that the round wants, and returns the client's share of its samples.
func (r *round) answer(client market.ID, fault error) float64 {
	r.answers[client] = fault
	delete(r.expected, client)
	if fault != nil {
		r.possible, r.refusal = r.possible-1, fault
	} else {
		r.accepted, r.acceptedSamples = r.accepted+1, r.acceptedSamples+r.members[client]
	}
	return float64(r.members[client]) / float64(r.samples)
}

// dismiss takes a client out of the round. An update of its that was accepted still counts.
func (r *round) dismiss(client market.ID) {
	if r == nil {
		return
	}
	if r.wants(client) {
		r.possible--
	}
	delete(r.members, client)
	delete(r.expected, client)
}
