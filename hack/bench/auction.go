//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"

	"github.com/fedauction/fedauction/internal/market"
	"github.com/fedauction/fedauction/internal/paillier"
)

// gmp returns GMP's operations per second on one core.
func (b *bench) gmp(ctx context.Context, bits int) (map[string]float64, error) {
	var peer struct {
		Rates map[string]float64 `json:"ops_per_cpu_s"`
	}
	err := b.peer(ctx, &peer, "paillier.py", "--bits", fmt.Sprint(bits))
	return peer.Rates, err
}

func (b *bench) auction(ctx context.Context) error {
	const bids = 1000
	rates, err := b.gmp(ctx, 3072)
	if err != nil {
		return err
	}
	seconds, err := clearing(ctx, bids)
	if err != nil {
		return err
	}
	against := bids / rates["decrypt"]
	report("Clearing 1,000 sealed bids, 3,072 bits, two cores", seconds, against, "s", against/seconds, 3)

	if rates, err = b.gmp(ctx, 2048); err != nil {
		return err
	}
	rate, err := encryption()
	if err != nil {
		return err
	}
	report("Paillier encryption in bulk, 2,048 bits, one core", rate, rates["encrypt"], "values/s", rate/rates["encrypt"], 8)
	return nil
}

// clearing times the worst case, in which every bid wins, is opened and is negotiated with.
func clearing(ctx context.Context, count int) (float64, error) {
	key, err := market.GenerateKey(3072)
	if err != nil {
		return 0, err
	}
	rules := market.Rules{
		Budget: market.MaxMoney, MaxEpsilon: 10, Delta: 1e-5,
		Score:       market.Score{Form: market.Product, Attributes: []market.Attribute{{Name: market.Samples, Weight: 1}, {Name: market.Epsilon, Weight: 0.3}}},
		Negotiation: &market.Negotiation{Budget: market.MaxMoney / 10, BuyerPatience: 0.9, ClientPatience: 0.9},
	}
	sizes, bindings := make([]int, count), make([]market.Binding, count)
	for i := range sizes {
		sizes[i], bindings[i] = 300+rand.IntN(600), market.Binding{Bid: market.ID{Namespace: "bench", Name: fmt.Sprint(i)}, JobUID: "bench"}
	}
	terms, err := market.Simulation{
		Epsilon: market.Range{Min: 3, Max: 10}, CostFactor: market.Range{Min: 0.5, Max: 1}, OfferProbability: 1,
	}.Bids(rules, 1, sizes)
	if err != nil {
		return 0, err
	}
	sealed, errs := market.SealAll(ctx, key.Public(), rules, bindings, terms)
	if err := errors.Join(errs...); err != nil {
		return 0, err
	}
	bids := make([]market.Bid, count)
	for i := range bids {
		bids[i] = market.Bid{Binding: bindings[i], Sealed: sealed[i]}
	}
	var runs []float64
	for range 3 {
		seconds, err := timed(func() error {
			return onCores(2, func() error {
				result, err := market.Clear(ctx, key.Scorer(), key.Holder(), rules, 1, bids)
				if err == nil && len(result.Winners) != count {
					err = fmt.Errorf("only %d bids won", len(result.Winners))
				}
				return err
			})
		})
		if err != nil {
			return 0, err
		}
		runs = append(runs, seconds)
	}
	return median(runs), nil
}

// encryption includes the time to build the fixed-base table.
func encryption() (float64, error) {
	const count = 3000
	key, err := paillier.GenerateKey(2048)
	if err != nil {
		return 0, err
	}
	seconds, err := timed(func() error {
		return onCores(1, func() error {
			encrypter := key.Public().NewEncrypter(count)
			for range count {
				if _, err := encrypter.Encrypt(big.NewInt(int64(rand.Uint32()))); err != nil {
					return err
				}
			}
			return nil
		})
	})
	return count / seconds, err
}
