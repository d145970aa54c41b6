package vertical

import "context"

// GuardResult returns a key holder's link that calls before ahead of sending the owner a session's
// result, and sends nothing if that fails. The caller uses it to make sure that the same rounds are
// never released for two sets of parties, whose results the owner could subtract.
func GuardResult(link Link, before func(context.Context) error) Link { return guarded{link, before} }

type guarded struct {
	Link
	before func(context.Context) error
}

// clearResult runs the guard on a link, if it has one.
func clearResult(ctx context.Context, link Link) error {
	if g, ok := link.(guarded); ok {
		return g.before(ctx)
	}
	return nil
}
