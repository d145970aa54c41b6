package market

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// inParallel calls do for each index below count, on all cores, until ctx ends.
func inParallel(ctx context.Context, count int, do func(i int)) error {
	var (
		next    atomic.Int64
		workers sync.WaitGroup
	)
	for range min(count, runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < count && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				do(i)
			}
		})
	}
	workers.Wait()
	return ctx.Err()
}
