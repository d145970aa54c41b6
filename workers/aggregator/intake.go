package aggregator

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/fedauction/fedauction/internal/market"
)

// intakeBytes is the memory for updates on their way in. An update is checked whole before it
// counts, so each needs a buffer; a model too large for this still gets two.
const intakeBytes = 32 << 20

// intake lends out those buffers, at most one to a client, so that no client can hold them all.
type intake struct {
	slots   chan struct{}
	buffers sync.Pool
	sending sync.Map
}

func newIntake(weights int) *intake {
	return &intake{
		slots:   make(chan struct{}, max(2, intakeBytes/(4*weights))),
		buffers: sync.Pool{New: func() any { return new(make([]float32, weights)) }},
	}
}

func (in *intake) reserve(ctx context.Context, client market.ID) (buffer []float32, release func(), err error) {
	if _, busy := in.sending.LoadOrStore(client, true); busy {
		return nil, nil, refuse(http.StatusServiceUnavailable, "another update from this client is on its way in")
	}
	select {
	case in.slots <- struct{}{}:
	case <-ctx.Done():
		in.sending.Delete(client)
		return nil, nil, ctx.Err()
	}
	lent := in.buffers.Get().(*[]float32)
	return *lent, func() {
		in.buffers.Put(lent)
		<-in.slots
		in.sending.Delete(client)
	}, nil
}

// uploadTime is how long a client may hold a buffer: a minute, and a second for each 256 KiB.
func uploadTime(bytes int64) time.Duration {
	return time.Minute + time.Duration(bytes>>18)*time.Second
}
