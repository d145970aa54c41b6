package vertical

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/fedauction/fedauction/internal/learn/dataset"
	"github.com/fedauction/fedauction/internal/paillier"
	"github.com/fedauction/fedauction/workers/vertical/psi"
)

// member is what the owner and a party have in common.
type member struct {
	session Session
	names   []string // of all members
	index   int      // among them
	keys    *PublicKeys
	table   *dataset.Keyed

	plain   channel // between the owner and a party
	holder  channel
	parties channel // between two parties

	// The rest is known once the rows are matched.
	columns     []int // of each member
	train, test []int // rows of the table, in the order of their ids
	block       *block
	encrypter   *paillier.Encrypter
}

func newMember(link Link, session Session, name string, keys *PublicKeys, table *dataset.Keyed) (*member, error) {
	if err := session.Validate(); err != nil {
		return nil, err
	}
	names := session.members()
	return &member{
		session: session, names: names, index: slices.Index(names, name),
		keys: keys, table: table, plain: channel{link: link, self: name},
	}, checkTable(table)
}

// await returns the key holder's next message, or its refusal as an error.
func await[T any](ctx context.Context, m *member, topic string) (T, error) {
	var r reply[T]
	err := m.holder.receiveValue(ctx, KeyHolder, topic, &r)
	if err == nil && r.Refusal != nil {
		err = r.Refusal.err()
	}
	return r.Body, err
}

// join finds the rows that all members have, and waits until none of them is to
// be dropped. Nothing that it sends depends on a label, or on more of the values
// than how many columns vary.
func (m *member) join(ctx context.Context, tags []psi.Tag, state []byte) (err error) {
	if m.holder, err = m.plain.dial(ctx, m.keys, m.session); err != nil {
		return err
	}
	entries, order := m.entries(tags)
	greeting := hello{Entries: entries, Columns: m.table.Columns, Varying: varyingColumns(m.table), State: state}
	if err := m.holder.sendValue(ctx, KeyHolder, topicHello, greeting); err != nil {
		return err
	}
	matched, err := await[match](ctx, m, topicMatch)
	if err != nil {
		return err
	}
	if err := m.adopt(matched, order); err != nil {
		return err
	}
	if m.block, err = newBlock(m.table, m.train, m.test); err != nil {
		return err
	}
	if err := m.holder.sendValue(ctx, KeyHolder, topicReady, m.block.varying); err != nil {
		return err
	}
	_, err = await[struct{}](ctx, m, topicStart)
	return err
}

// entries returns the sorted entries, and the row of the table for each.
func (m *member) entries(tags []psi.Tag) (entries []byte, rows []int) {
	rows = make([]int, len(tags))
	for i := range rows {
		rows[i] = i
	}
	slices.SortFunc(rows, func(a, b int) int { return bytes.Compare(tags[a][:], tags[b][:]) })
	for _, row := range rows {
		var e entry
		copy(e[:], tags[row][:])
		if m.session.isTest(m.table.IDs[row]) {
			e[psi.TagSize] = 1
		}
		entries = append(entries, e[:]...)
	}
	return entries, rows
}

// adopt takes the common rows, and checks for itself that there are enough.
func (m *member) adopt(matched match, order []int) (err error) {
	m.columns = matched.Columns
	if len(matched.Common) != len(order) || len(m.columns) != len(m.names) || m.columns[m.index] != len(m.table.Columns) ||
		slices.Min(m.columns) < 0 || slices.Max(m.columns) > MaxColumns {
		return malformed(KeyHolder, topicMatch)
	}
	for i, row := range order {
		switch {
		case matched.Common[i] == 0:
		case m.session.isTest(m.table.IDs[row]):
			m.test = append(m.test, row)
		default:
			m.train = append(m.train, row)
		}
	}
	byID := func(a, b int) int { return strings.Compare(m.table.IDs[a], m.table.IDs[b]) }
	slices.SortFunc(m.train, byID)
	slices.SortFunc(m.test, byID)

	total := 0
	for _, columns := range m.columns {
		total += columns
	}
	if err := m.rows().check(total); err != nil {
		return tooFewRows(m.names[m.index], err)
	}
	if m.index > 0 {
		if m.parties, err = m.plain.sealedWith(matched.Secret); err != nil {
			return malformed(KeyHolder, topicMatch)
		}
	}
	return nil
}

func (m *member) rows() Rows { return Rows{len(m.train), len(m.test)} }

// rowsChannel returns the channel on which the member with this index sends its rows.
func (m *member) rowsChannel(sender int) channel {
	if sender == 0 {
		return m.plain
	}
	return m.parties
}
