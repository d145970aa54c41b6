package vertical

import (
	"context"
	"strings"
)

// GuardResult returns a key holder's link that calls before ahead of sending the owner a session's
// result, and sends nothing if that fails. The caller uses it to make sure that the same rounds are
// never released for two sets of parties, whose results the owner could subtract.
func GuardResult(link Link, before func(context.Context) error) Link { return guarded{link, before} }

type guarded struct {
	Link
	before func(context.Context) error
}

func (g guarded) Send(ctx context.Context, to, topic string, payload []byte) error {
	if to == Owner && strings.HasPrefix(topic, topicResult) {
		if err := g.before(ctx); err != nil {
			return err
		}
	}
	return g.Link.Send(ctx, to, topic, payload)
}
