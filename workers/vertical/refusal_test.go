package vertical

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
)

// runApart runs each role to its own end, with nothing to cancel it, and returns their errors.
func runApart(ctx context.Context, mailbox *Mailbox, session Session, all tables, pin Pin) map[string]error {
	keys, names := quickKeys(), append(session.members(), KeyHolder)
	errs := make([]error, len(names))
	var group sync.WaitGroup
	for i, name := range names {
		group.Go(func() {
			switch link := mailbox.Link(name); name {
			case Owner:
				_, errs[i] = RunOwner(ctx, link, session, keys.Public(), all[name], nil)
			case KeyHolder:
				errs[i] = RunKeyHolder(ctx, link, session, keys)
			default:
				errs[i] = RunParty(ctx, link, session, name, keys.Public(), all[name], pin)
			}
		})
	}
	group.Wait()
	byName := map[string]error{}
	for i, name := range names {
		byName[name] = errs[i]
	}
	return byName
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}

func TestPartyIsDroppedBeforeAnyValueMoves(t *testing.T) {
	session := newSession("a", "b", "c")
	session.Parties[1].Columns = 3
	estrange := func(all tables, which func(row int, id string) bool) {
		for row, id := range all["b"].IDs {
			if which(row, id) {
				all["b"].IDs[row] = "other-" + id
			}
		}
	}
	for name, c := range map[string]struct {
		cause Cause
		spoil func(all tables)
	}{
		"fewer columns":   {TooFewColumns, func(all tables) { all["b"] = all["a"] }},
		"constant column": {TooFewColumns, func(all tables) { setColumn(all["b"], 1, func(int) float32 { return 3 }) }},
		"varies only for a stranger": {TooFewColumns, func(all tables) {
			setColumn(all["b"], 1, func(row int) float32 { return float32(min(row, 1)) })
		}},
		"no table":     {TooFewColumns, func(all tables) { all["b"] = nil }},
		"no common id": {NoCommonRows, func(all tables) { estrange(all, func(int, string) bool { return true }) }},
		"few training rows": {TooFewRows, func(all tables) {
			estrange(all, func(row int, id string) bool { return row > 40 && !session.isTest(id) })
		}},
		"few test rows": {TooFewRows, func(all tables) {
			estrange(all, func(row int, id string) bool { return row > 40 && session.isTest(id) })
		}},
		"wide for its rows": {TooFewRows, func(all tables) { all["b"] = synthetic(150, 0, 40)["a"] }},
		"too many columns":  {TooLarge, func(all tables) { all["b"] = synthetic(150, 0, MaxColumns)["a"] }},
	} {
		t.Run(name, func(t *testing.T) {
			all, mailbox := synthetic(150, 2, 2, 3, 1), new(Mailbox)
			c.spoil(all)
			for role, err := range runApart(t.Context(), mailbox, session, all, nil) {
				dropped, ok := errors.AsType[*PartyError](err)
				if role == "a" || role == "c" {
					if !errors.Is(err, ErrCalledOff) {
						t.Errorf("%s got %v", role, err)
					}
				} else if !ok || dropped.Party != "b" || dropped.Cause != c.cause || strings.Contains(err.Error(), "person") {
					t.Errorf("%s got %#v", role, err)
				}
			}
			for at := range mailbox.messages {
				if strings.HasPrefix(at.topic, topicRows) || strings.HasPrefix(at.topic, topicSums) {
					t.Errorf("%+v was sent", at)
				}
			}
		})
	}
}

func TestPartyCountsTheRowsItself(t *testing.T) {
	table, session := synthetic(150, 2, 2)["a"], newSession("a")
	order, common := make([]int, 150), make([]byte, 150)
	for row, id := range table.IDs {
		if order[row] = row; !session.isTest(id) || row < 20 {
			common[row] = 1
		}
	}
	m := must(newMember(nil, session, "a", quickKeys().Public(), table))
	err := m.adopt(match{Common: common, Columns: []int{2, 2}, Secret: newSecret()}, order)
	if dropped, ok := errors.AsType[*PartyError](err); !ok || dropped.Cause != TooFewRows {
		t.Errorf("got %v", err)
	}
}

func TestTrafficIsRefusedUpFront(t *testing.T) {
	wide := hello{Columns: make([]string, 450), Varying: 450}
	for row := range 300_000 {
		wide.Entries = append(fmt.Appendf(wide.Entries, "%016d", row), byte(row%10/9))
	}
	_, _, err := admit(newSession("a"), realKeys().paillier.Public(), []hello{wide, wide})
	if dropped, ok := errors.AsType[*PartyError](err); !ok || dropped.Cause != TooLarge {
		t.Errorf("got %v", err)
	}
}

func TestDivergenceIsAnError(t *testing.T) {
	all, session := synthetic(150, 2, 3), newSession("a")
	for _, session.LearningRate = range []float64{9, math.MaxFloat64} {
		errs := runApart(t.Context(), new(Mailbox), session, all, nil)
		if !errors.Is(errs[Owner], ErrDiverged) || !errors.Is(errs[KeyHolder], ErrDiverged) || !errors.Is(errs["a"], ErrCalledOff) {
			t.Errorf("at %v got %v", session.LearningRate, errs)
		}
		wantError(t, errs[Owner], "1.2 or less is always stable")
	}
}

func TestFaultsOfTheJobBlameNoParty(t *testing.T) {
	for want, spoil := range map[string]func(s *Session, all tables){
		"the owner's table: too few rows":  func(_ *Session, all tables) { all[Owner] = synthetic(40, 2)[Owner] },
		`hold only the class "negative"`:   func(_ *Session, all tables) { clear(all[Owner].Labels) },
		"exactly two classes":              func(_ *Session, all tables) { all[Owner].Labels[0] = 2 },
		"not a finite number":              func(_ *Session, all tables) { all["a"].Values[0] = float32(math.NaN()) },
		"carried state has 0 rounds":       func(s *Session, _ tables) { s.FirstRound = 2 },
		"are not a range":                  func(s *Session, _ tables) { s.LastRound = 0 },
		"learningRate must be a positive":  func(s *Session, _ tables) { s.LearningRate = math.NaN() },
		"testFraction must be between":     func(s *Session, _ tables) { s.TestFraction = 1 },
		`name "a" is in the session twice`: func(s *Session, _ tables) { s.Parties = slices.Repeat(s.Parties, 2) },
	} {
		all, session := synthetic(150, 2, 2), newSession("a")
		spoil(&session, all)
		_, err := RunInMemory(t.Context(), session, quickKeys(), all, nil)
		if _, blamed := errors.AsType[*PartyError](err); blamed {
			t.Errorf("%v blames a party", err)
		}
		wantError(t, err, want)
	}
}

func TestAbsentPartyIsNamed(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	link := spyLink{new(Mailbox).Link(Owner), func(string) { cancel() }, nil}
	_, err := RunOwner(ctx, link, newSession("a"), quickKeys().Public(), synthetic(10, 1)[Owner], nil)
	if peer, ok := errors.AsType[*PeerError](err); !ok || peer.Peer != "a" || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// spyLink tells of each wait, and may alter what is sent.
type spyLink struct {
	Link
	waiting func(topic string)
	alter   func(to, topic string, payload []byte) []byte
}

func (l spyLink) Receive(ctx context.Context, from, topic string) ([]byte, error) {
	if l.waiting != nil {
		l.waiting(topic)
	}
	return l.Link.Receive(ctx, from, topic)
}

func (l spyLink) Send(ctx context.Context, to, topic string, payload []byte) error {
	if l.alter != nil {
		payload = l.alter(to, topic, payload)
	}
	return l.Link.Send(ctx, to, topic, payload)
}

func TestEveryDamagedMessageIsAPeerError(t *testing.T) {
	all, session, mailbox := synthetic(110, 1, 1, 1), newSession("a", "b"), new(Mailbox)
	session.TestFraction = 0.35
	must(runRoles(t.Context(), mailbox.Link, session, quickKeys(), all, nil))
	for at := range mailbox.messages {
		if at.from != "a" && at.to != "a" && at.topic != "scores.0" && at.topic != "result.0" {
			continue
		}
		fresh := new(Mailbox)
		_, err := runRoles(t.Context(), func(name string) Link {
			return spyLink{fresh.Link(name), nil, func(to, topic string, payload []byte) []byte {
				if (address{name, to, topic}) == at {
					return payload[:len(payload)-1]
				}
				return payload
			}}
		}, session, quickKeys(), all, nil)
		if peer, ok := errors.AsType[*PeerError](err); !ok || peer.Peer != at.from {
			t.Errorf("with %+v cut short, got %v", at, err)
		}
	}
}
