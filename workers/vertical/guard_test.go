package vertical

import (
	"context"
	"errors"
	"strings"
	"testing"
)

// mute loses what one role sends on one topic, and tells the receiver that it is gone.
type mute struct {
	Link
	topic string
}

func (m mute) Receive(ctx context.Context, from, topic string) ([]byte, error) {
	if strings.HasPrefix(topic, m.topic) {
		return nil, errors.New("the connection is cut")
	}
	return m.Link.Receive(ctx, from, topic)
}

func TestTheGuardStandsBeforeAResultOnly(t *testing.T) {
	held := errors.New("held back")
	for name, c := range map[string]struct {
		lost    string
		answer  error
		guarded bool
	}{
		"a result":                  {lost: "nothing", guarded: true},
		"a result that is held":     {lost: "nothing", answer: held, guarded: true},
		"a session that breaks off": {lost: topicScores},
	} {
		var mailbox Mailbox
		guarded := false
		result, err := runRoles(t.Context(), func(role string) Link {
			if role != KeyHolder {
				return mailbox.Link(role)
			}
			return GuardResult(mute{mailbox.Link(role), c.lost}, func(context.Context) error {
				guarded = true
				return c.answer
			})
		}, newSession("a"), realKeys(), synthetic(200, 1, 1), nil)
		if released := c.guarded && c.answer == nil; guarded != c.guarded || (result != nil) != released || (err == nil) != released {
			t.Errorf("%s: guarded is %t, with the result %v and the error %v", name, guarded, result, err)
		}
	}
}
