// Package trainer is the client's side of a job: it trains on the client's data with DP-SGD, and
// holds a real client to the ε that it agreed to.
package trainer

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"

	"github.com/fedauction/fedauction/internal/learn/dpsgd"
	"github.com/fedauction/fedauction/internal/learn/model"
)

// client answers tasks on one client's data.
type client interface {
	// answer fills update with the client's weights after a round that starts from weights.
	answer(ctx context.Context, t *dpsgd.Trainer, round int, weights, update []float32) error
}

// realClient holds private data. It has no way to reach the job's seed.
type realClient struct {
	data   model.Data
	params dpsgd.Params
	ledger *ledger
}

func (c *realClient) answer(ctx context.Context, t *dpsgd.Trainer, round int, weights, update []float32) error {
	return c.ledger.release(round, weights, update, func() error {
		var key [32]byte
		_, _ = rand.Read(key[:]) // It never fails.
		defer clear(key[:])
		copy(update, weights)
		return t.Train(ctx, update, c.data, c.params, key)
	})
}

// simulatedClient holds a share of the buyer's own data. Its noise follows from the job's seed, so
// an experiment repeats exactly and a repeated task needs no ledger.
type simulatedClient struct {
	data   model.Data
	params dpsgd.Params
	seed   int64
	share  int
}

func (c *simulatedClient) answer(ctx context.Context, t *dpsgd.Trainer, round int, weights, update []float32) error {
	key := sha256.Sum256(fmt.Appendf(nil, "fedauction simulated noise v1/%d/%d/%d", c.seed, c.share, round))
	copy(update, weights)
	return t.Train(ctx, update, c.data, c.params, key)
}
