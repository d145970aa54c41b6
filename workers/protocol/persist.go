package protocol

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/go-logr/logr"
)

// Persist repeats a call until it succeeds or is refused for good. The aggregator may not have
// started yet, or may be restarting.
func Persist(ctx context.Context, call func() error) error {
	const firstDelay, lastDelay = 50 * time.Millisecond, 3 * time.Second
	for delay := firstDelay; ; delay = min(2*delay, lastDelay) {
		err := call()
		status, answered := errors.AsType[*StatusError](err)
		if err == nil || ctx.Err() != nil || answered && status.Code != StatusNoRoster && status.Code < http.StatusInternalServerError {
			return err
		}
		if delay == firstDelay {
			logr.FromContextOrDiscard(ctx).Info("Waiting for the aggregator", "reason", err.Error())
		}
		if !Sleep(ctx, delay/2+rand.N(delay/2)) {
			return ctx.Err()
		}
	}
}

// Sleep reports whether a delay passed before ctx ended.
func Sleep(ctx context.Context, delay time.Duration) bool {
	select {
	case <-time.After(delay):
		return true
	case <-ctx.Done():
		return false
	}
}
