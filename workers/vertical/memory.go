package vertical

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/fedauction/fedauction/internal/learn/dataset"
)

// RunInMemory runs a session with every role in this process, by the same protocol
// as over a network. tables has the owner's under Owner and each party's under its
// name. The state, the result and the errors are those of RunOwner.
func RunInMemory(ctx context.Context, session Session, keys *Keys, tables map[string]*dataset.Keyed, state []byte) (*Result, error) {
	return runRoles(ctx, new(Mailbox).Link, session, keys, tables, state)
}

func runRoles(ctx context.Context, link func(name string) Link, session Session, keys *Keys,
	tables map[string]*dataset.Keyed, state []byte,
) (result *Result, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return RunKeyHolder(ctx, link(KeyHolder), session, keys) })
	group.Go(func() (err error) {
		result, err = RunOwner(ctx, link(Owner), session, keys.Public(), tables[Owner], state)
		return err
	})
	for _, party := range session.Parties {
		group.Go(func() error {
			err := RunParty(ctx, link(party.Name), session, party.Name, keys.Public(), tables[party.Name], nil)
			if errors.Is(err, ErrCalledOff) { // The key holder has the reason.
				return nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return result, nil
}
