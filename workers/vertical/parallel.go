package vertical

import (
	"cmp"
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// spanRows is enough rows to spread the fixed cost of a multi-exponentiation, and
// few enough to keep every core busy and to stop soon when the context ends.
const spanRows = 128

// inSpans covers 0 to count with calls of work on all cores, span at a time.
func inSpans(ctx context.Context, count, span int, work func(from, to int) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for from := 0; from < count && running.Err() == nil; from += span {
		group.Go(func() error { return work(from, min(from+span, count)) })
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

// each calls work for every index below count, on all cores.
func each(ctx context.Context, count int, work func(i int) error) error {
	return inSpans(ctx, count, 1, func(i, _ int) error { return work(i) })
}
