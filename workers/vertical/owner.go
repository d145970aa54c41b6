package vertical

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fedauction/fedauction/internal/learn/dataset"
	"github.com/fedauction/fedauction/workers/vertical/psi"
)

// RunOwner plays the job's owner, whose name on the link is Owner. The table comes
// from dataset.LoadOwner, and state from the last session's Result, or is nil.
//
// A *PartyError names a party to drop, and a *PeerError may pass on another try.
// Any other error, such as ErrDiverged, would only recur.
func RunOwner(ctx context.Context, link Link, session Session, keys *PublicKeys, table *dataset.Keyed, state []byte) (*Result, error) {
	if table == nil || len(table.Classes) != 2 || len(table.Labels) != len(table.IDs) ||
		slices.ContainsFunc(table.Labels, func(label int32) bool { return label != 0 && label != 1 }) {
		return nil, errors.New("the owner's table needs a label for each row, with exactly two classes")
	}
	m, err := newMember(link, session, Owner, keys, table)
	if err != nil {
		return nil, err
	}
	tags, err := m.issueTags(ctx)
	if err != nil {
		return nil, err
	}
	if err := m.join(ctx, tags, state); err != nil {
		return nil, err
	}
	first := table.Labels[m.train[0]]
	if !slices.ContainsFunc(m.train, func(row int) bool { return table.Labels[row] != first }) {
		return nil, fmt.Errorf("the training rows that all parties have in common hold only the class %q", table.Classes[first])
	}
	own, err := m.contribute(ctx)
	if err != nil {
		return nil, err
	}
	if err := m.sendScores(ctx); err != nil {
		return nil, err
	}
	result, err := await[Result](ctx, m, topicResult)
	if err != nil {
		return nil, err
	}
	if result.Model != nil {
		result.Model.Classes = table.Classes
	}
	if result.Baseline, err = m.baseline(ctx, own); err != nil {
		return nil, err
	}
	return &result, nil
}

// issueTags returns the tags of the owner's ids, and blindly tags those of each party.
func (m *member) issueTags(ctx context.Context) ([]psi.Tag, error) {
	issuer, err := psi.NewIssuer()
	if err != nil {
		return nil, err
	}
	tags := make([]psi.Tag, len(m.table.IDs))
	err = inSpans(ctx, len(tags), spanRows, func(from, to int) error {
		span, err := issuer.Tags(m.table.IDs[from:to])
		copy(tags[from:], span)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, party := range m.names[1:] {
		request, err := m.plain.receive(ctx, party, topicBlinded)
		if err != nil {
			return nil, err
		}
		if len(request) > MaxRows*psi.ElementSize {
			return nil, malformed(party, topicBlinded)
		}
		response := make([]byte, len(request))
		err = inSpans(ctx, len(request), spanRows*psi.ElementSize, func(from, to int) error {
			span, err := issuer.Respond(request[from:to])
			if err != nil {
				return &PeerError{party, topicBlinded, err}
			}
			copy(response[from:], span)
			return nil
		})
		if err != nil {
			return nil, err
		}
		if err := m.plain.send(ctx, topicIssued, response, party); err != nil {
			return nil, err
		}
	}
	return tags, nil
}

// baseline trains and scores the owner's columns alone, from their ownSums.
func (m *member) baseline(ctx context.Context, own []int64) (Evaluation, error) {
	weights := make([]float64, len(m.block.train))
	alone := newMoments(len(m.train), len(weights), len(weights)-1)
	alone.setBlock(0, len(weights), own)
	if _, err := alone.descend(ctx, weights, m.session.LastRound, m.session.LearningRate); err != nil {
		return Evaluation{}, fmt.Errorf("the owner's columns alone: %w", err)
	}
	rows := make([]scored, len(m.test))
	for i, row := range m.test {
		var score float64
		for j, column := range m.block.test {
			score += float64(column[i]) * float64(fixedWeight(weights[j]))
		}
		rows[i] = scored{margin(score), m.table.Labels[row]}
	}
	return evaluate(rows), nil
}
