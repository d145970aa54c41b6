package vertical

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/fedauction/fedauction/internal/paillier"
)

// opened returns every message of a run as it was on the wire, and again without
// its seal if it was for the key holder.
func opened(t *testing.T, mailbox *Mailbox, session Session, keys *Keys) (wire, unsealed map[address][]byte) {
	t.Helper()
	unsealed = map[address][]byte{}
	for _, name := range session.members() {
		c := must(channel{link: mailbox.Link(KeyHolder)}.accept(t.Context(), keys, session, name))
		for _, topic := range []string{topicHello, topicReady, topicSums, topicScores} {
			if _, sent := mailbox.messages[address{name, KeyHolder, numbered(topic, 0)}]; sent {
				unsealed[address{name, KeyHolder, topic}] = must(c.receive(t.Context(), name, topic))
			}
		}
	}
	return mailbox.messages, unsealed
}

// Each needle has 8 bytes, so the chance that one of some 10⁴ turns up by accident
// in 10⁶ bytes is under 10⁻⁹.
func TestNoMessageHoldsAValueLabelOrID(t *testing.T) {
	all, session, mailbox := synthetic(150, 2, 3, 2), newSession("a", "b"), new(Mailbox)
	result := must(runRoles(t.Context(), mailbox.Link, session, realKeys(), all, nil))

	needles := map[[8]byte]string{}
	add := func(what string, needle []byte) {
		if len(needle) >= 8 {
			needles[[8]byte(needle)] = what
		}
	}
	addNumber := func(what string, number any) {
		add(what, must(binary.Append(nil, binary.BigEndian, number)))
		add(what, must(binary.Append(nil, binary.LittleEndian, number)))
	}
	for _, table := range all {
		for _, id := range table.IDs {
			hash := sha256.Sum256([]byte(id))
			add("an id", []byte(id))
			add("the hash of an id", hash[:])
		}
		for i, value := range table.Values[1:] {
			addNumber("a value", float64(value))
			addNumber("two values", table.Values[i:i+2])
			add("a value as text", strconv.AppendFloat(nil, float64(value), 'g', -1, 32))
		}
	}
	for _, class := range all[Owner].Classes {
		add("a class", []byte(class))
	}
	var labels, signs, bits []byte
	for row, label := range all[Owner].Labels {
		labels, signs = append(labels, byte(label)), append(signs, byte(2*label-1))
		if row%8 == 0 {
			bits = append(bits, 0)
		}
		bits[row/8] |= byte(label) << (row % 8)
	}
	for row := range 100 {
		add("labels", labels[row:])
		add("labels", signs[row:])
	}
	add("labels", bits)
	delete(needles, [8]byte{}) // Small integers have runs of zeros.

	search := func(messages map[address][]byte) {
		for at, payload := range messages {
			for i := range len(payload) - 7 {
				if what, found := needles[[8]byte(payload[i:])]; found {
					t.Fatalf("%+v holds %s", at, what)
				}
			}
		}
	}
	wire, unsealed := opened(t, mailbox, session, realKeys())
	if len(unsealed) != 10 || len(wire) < 30 {
		t.Fatalf("recorded %d messages and opened %d", len(wire), len(unsealed))
	}
	search(unsealed)
	for _, column := range result.Model.Columns {
		add("a column's name", []byte(column.Name))
		addNumber("a weight", column.Weight)
		addNumber("a mean", column.Mean)
	}
	search(wire)

	// The owner relays the parties' rows, but cannot even get at their ciphertexts.
	for at, payload := range wire {
		if strings.HasPrefix(at.topic, topicRows) {
			_, bare := splitCiphertexts(realKeys().paillier.Public(), payload[1:], result.Rows.Train)
			if bare != (at.from == Owner) || at.to == Owner || at.to == KeyHolder {
				t.Errorf("%+v has bare ciphertexts: %v", at, bare)
			}
		}
	}
}

// Run twice on the same incoming ciphertexts, a member must not send the same ones.
func TestResultsAreRandomisedAfresh(t *testing.T) {
	keys, session, mailbox := quickKeys(), newSession("a"), new(Mailbox)
	all := synthetic(60, 1, 2)
	members := make([]*member, 2)
	for i, name := range session.members() {
		m := must(newMember(mailbox.Link(name), session, name, keys.Public(), all[name]))
		for row := range 30 {
			m.train, m.test = append(m.train, row), append(m.test, 30+row)
		}
		m.columns, m.block, m.holder = []int{1, 2}, must(newBlock(m.table, m.train, m.test)), m.plain
		m.encrypter, members[i] = keys.paillier.Public().NewEncrypter(100), m
	}
	owner, party := members[0], members[1]
	differ := func(what string, run func() []paillier.Ciphertext) {
		for first, second := run(), run(); len(first) > 0; first, second = first[1:], second[1:] {
			if bytes.Equal(first[0], second[0]) {
				t.Fatalf("%s repeat", what)
			}
		}
	}

	packing := must(keys.paillier.Public().NewPacking(sumSlotBits(30)))
	must(0, owner.sendRows(t.Context(), packing, []string{"a"}))
	differ("cross sums", func() []paillier.Ciphertext { return must(party.crossSums(t.Context(), packing, 0)) })

	weights := reply[[]byte]{Body: slices.Concat(must(party.zeros(t.Context(), 2))...)}
	differ("shares", func() []paillier.Ciphertext {
		fresh := new(Mailbox)
		party.plain.link, party.holder.link, owner.plain.link = fresh.Link("a"), fresh.Link("a"), fresh.Link(Owner)
		must(0, channel{link: fresh.Link(KeyHolder)}.sendValue(t.Context(), "a", topicWeights, weights))
		must(0, party.sendShares(t.Context()))
		return must(owner.receiveCiphertexts(t.Context(), owner.plain, "a", numbered(topicShares, 0), 30))
	})

	// Two shuffles of 30 rows agree once in 30! tries.
	scores := make([]paillier.Ciphertext, 30)
	for i := range scores {
		scores[i] = must(owner.encryptPacked(packing, []int64{2 * int64(i)}))
	}
	differ("shuffles", func() []paillier.Ciphertext {
		var plaintexts []byte
		for _, c := range must(owner.shuffle(t.Context(), scores)) {
			plaintexts = append(plaintexts, must(keys.paillier.Decrypt(c)).Bytes()...)
		}
		return []paillier.Ciphertext{plaintexts}
	})
}

func TestPinRefusesARepeatOnOtherRows(t *testing.T) {
	all, session := synthetic(150, 2, 2), newSession("a")
	errOtherRows, pinned := errors.New("other rows"), map[string]string{}
	run := func() (*Mailbox, error) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		mailbox := new(Mailbox)
		return mailbox, runApart(ctx, mailbox, session, all, func(session, rows string) error {
			if earlier, ok := pinned[session]; ok && earlier != rows {
				cancel()
				return errOtherRows
			}
			pinned[session] = rows
			return nil
		})["a"]
	}
	must(run())
	must(run())
	all[Owner].IDs[slices.Index(all[Owner].IDs, all["a"].IDs[10])] = "nobody"
	mailbox, err := run()
	if _, sent := mailbox.messages[address{"a", KeyHolder, numbered(topicSums, 0)}]; sent || !errors.Is(err, errOtherRows) {
		t.Errorf("got %v; sums sent: %v", err, sent)
	}
}

func TestRolesMustShareTheSession(t *testing.T) {
	mailbox, session := new(Mailbox), newSession()
	dialled := must(channel{link: mailbox.Link(Owner), self: Owner}.dial(t.Context(), quickKeys().Public(), session))
	must(0, dialled.sendValue(t.Context(), KeyHolder, topicHello, hello{}))
	session.Final = false
	if err := RunKeyHolder(t.Context(), mailbox.Link(KeyHolder), session, quickKeys()); !errors.Is(err, errUnreadable) {
		t.Errorf("got %v", err)
	}
}

func TestStateLengthHidesTheWeights(t *testing.T) {
	size := func(weight float64) int {
		s := state{Round: MaxRounds, Bias: weight, Weights: map[string]map[string]float64{"": {"": weight, "<\x00>": weight}}}
		return len(must(s.seal(quickKeys(), "job")))
	}
	if short, long := size(0), size(-math.Pi*1e-6); short != long {
		t.Errorf("states have %d and %d bytes", short, long)
	}
}
