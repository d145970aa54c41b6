package vertical

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"github.com/fedauction/fedauction/internal/learn/dataset"
	"github.com/fedauction/fedauction/workers/vertical/psi"
)

// Pin guards a party against repeats of a session on other rows. An owner that
// had the results for two sets of rows could subtract them and read the rows in
// which they differ.
//
// It is called before anything computed from the party's values is sent, with two
// hexadecimal digests. It must store rows durably under session, and fail if
// something else is stored there already.
type Pin func(session, rows string) error

// RunParty plays the party with this name, and returns nil once it has delivered
// all that the session needs. It learns no result. The table comes from
// dataset.LoadParty. A party that cannot load its table passes nil, and is dropped
// for bringing no columns. pin may be nil only where no session is ever repeated.
//
// A *PartyError means that this party is dropped, and ErrCalledOff that the session
// ended for another reason. No error holds an id or a value.
func RunParty(ctx context.Context, link Link, session Session, name string, keys *PublicKeys, table *dataset.Keyed, pin Pin) error {
	if table == nil {
		table = &dataset.Keyed{}
	}
	m, err := newMember(link, session, name, keys, table)
	switch {
	case err != nil:
		return err
	case m.index < 1:
		return fmt.Errorf("%q is not a party of the session", name)
	case table.Labels != nil:
		return errors.New("a party's table has no labels: the job's owner holds them")
	}
	tags, err := m.queryTags(ctx)
	if err != nil {
		return err
	}
	if err := m.join(ctx, tags, nil); err != nil {
		return err
	}
	if pin != nil {
		if err := pin(hex.EncodeToString(session.digest()), m.rowsDigest()); err != nil {
			return fmt.Errorf("pinning the session to its rows: %w", err)
		}
	}
	if _, err := m.contribute(ctx); err != nil {
		return err
	}
	return m.sendShares(ctx)
}

// queryTags gets the tags of a party's ids from the owner, who sees none of either.
func (m *member) queryTags(ctx context.Context) ([]psi.Tag, error) {
	ids := m.table.IDs
	spans := (len(ids) + spanRows - 1) / spanRows
	queries, requests := make([]*psi.Query, spans), make([][]byte, spans)
	err := inSpans(ctx, len(ids), spanRows, func(from, to int) (err error) {
		queries[from/spanRows], requests[from/spanRows], err = psi.NewQuery(ids[from:to])
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := m.plain.send(ctx, topicBlinded, slices.Concat(requests...), Owner); err != nil {
		return nil, err
	}
	response, err := m.plain.receive(ctx, Owner, topicIssued)
	if err != nil {
		return nil, err
	}
	if len(response) != len(ids)*psi.ElementSize {
		return nil, malformed(Owner, topicIssued)
	}
	tags := make([]psi.Tag, len(ids))
	return tags, inSpans(ctx, len(ids), spanRows, func(from, to int) error {
		span, err := queries[from/spanRows].Tags(response[from*psi.ElementSize : to*psi.ElementSize])
		if err != nil {
			return &PeerError{Owner, topicIssued, err}
		}
		copy(tags[from:], span)
		return nil
	})
}

// rowsDigest covers the ids and values of the common rows.
func (m *member) rowsDigest() string {
	digest, width := sha256.New(), len(m.table.Columns)
	for _, row := range slices.Concat(m.train, m.test) {
		_, _ = fmt.Fprintf(digest, "%q %x\n", m.table.IDs[row], m.table.Values[row*width:][:width]) // A hash never fails.
	}
	return hex.EncodeToString(digest.Sum(nil))
}
