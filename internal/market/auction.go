package market

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"math/big"
	"slices"
)

// Three margins, each a relative 2^−bits, absorb the error of fixed point.
//
// Ratios that agree to tieBits are equal, so a winner's ρ exceeds that of a later
// bid by less than 2^−63. The pool is stretched by fitBits, so a bid that fits
// exactly is not lost to rounding. The price is therefore at most 2^−59 short of
// any winner's ρ. Raising each payment by payBits more than makes that up, so once
// rounded down it is still at least the cost, a whole number. It adds less than
// 2^−55 of the pool to the total, and the pool is below 2^50 micro-units, so the
// total, also a whole number, stays within the pool.
const (
	tieBits = 64
	fitBits = 60
	payBits = 56
)

// entry is a bid as the key holder first sees it: one number, and terms that are still shut.
type entry struct {
	client ID
	sum    *big.Int // the weighted sum of its numbers, as decrypted
	open   func() (Terms, error)
}

// winner is a bid that fits the pool.
type winner struct {
	client ID
	appraisal
}

var errMismatch = errors.New("the sealed terms do not match the encrypted score")

// auction runs the Threshold auction and then the negotiation. It is Appendix C of
// FLRNDP with the proportional share of Singer, "Budget feasible mechanisms", 2010.
func (r Rules) auction(ctx context.Context, seed int64, entries []entry) (Result, error) {
	var (
		result   = Result{AllFit: true}
		winners  []winner
		pool     = moneyFloat(r.Pool())
		room     = nudged(pool, fitBits)
		total    = newFloat() // the winners' scores
		loserRho = newFloat().SetInf(false)
	)
	for _, e := range rank(entries, r.Score.weights(), seed) {
		if err := ctx.Err(); err != nil {
			return Result{}, err
		}
		result.Opened++
		bid, err := r.verify(e)
		if err != nil {
			result.Refused = append(result.Refused, Refusal{Client: e.client, Reason: err.Error()})
			continue
		}
		rho := newFloat().Quo(moneyFloat(rankedCost(bid.terms)), bid.score)
		withBid := newFloat().Add(total, bid.score)
		if newFloat().Mul(rho, withBid).Cmp(room) > 0 {
			result.AllFit, loserRho = false, rho
			break
		}
		winners, total = append(winners, winner{e.client, bid}), withBid
	}

	result.Unspent = r.Pool()
	if len(winners) == 0 {
		return result, nil
	}
	price := newFloat().Quo(pool, total)
	if loserRho.Cmp(price) < 0 {
		price = loserRho
	}
	r.award(&result, winners, price)
	return result, r.negotiate(ctx, result.Winners, winners, price)
}

// rank orders the entries by ρ, lowest first, and equal ones by lot.
func rank(entries []entry, w weights, seed int64) []entry {
	type place struct {
		entry
		level *big.Int // ln ρ, to the nearest 2^−tieBits
		lot   [sha256.Size]byte
	}
	const dropped = fractionBits - tieBits
	half := new(big.Int).Lsh(big.NewInt(1), dropped-1)
	places := make([]place, len(entries))
	for i, e := range entries {
		level := w.unscale(e.sum)
		places[i] = place{e, level.Rsh(level.Add(level, half), dropped), lot(seed, e.client)}
	}
	slices.SortFunc(places, func(a, b place) int {
		if order := a.level.Cmp(b.level); order != 0 {
			return order
		}
		return bytes.Compare(a.lot[:], b.lot[:])
	})
	ranked := make([]entry, len(places))
	for i, p := range places {
		ranked[i] = p.entry
	}
	return ranked
}

func lot(seed int64, client ID) [sha256.Size]byte {
	return sha256.Sum256(append(binary.BigEndian.AppendUint64(nil, uint64(seed)), client.String()...))
}

// verify opens an entry's terms, and checks that they are valid and earn it its place.
func (r Rules) verify(e entry) (appraisal, error) {
	terms, err := e.open()
	if err != nil {
		return appraisal{}, err
	}
	bid, err := r.appraise(terms)
	if err != nil {
		return appraisal{}, err
	}
	if bid.sum.Cmp(e.sum) != 0 {
		return appraisal{}, errMismatch
	}
	return bid, nil
}

// award writes the winners' contracts, at a price in micro-units per unit of score.
func (r Rules) award(result *Result, winners []winner, price *big.Float) {
	result.Price, _ = newFloat().Quo(price, moneyFloat(unit)).Float64()
	for _, w := range winners {
		share, _ := nudged(newFloat().Mul(price, w.score), payBits).Int64()
		payment := min(Money(share), r.Cap())
		if payment < Money(share) {
			result.Capped++
		}
		result.Unspent -= payment
		result.Winners = append(result.Winners, Contract{
			Client:        w.client,
			Samples:       w.terms.Samples,
			Epsilon:       w.terms.Epsilon,
			Payment:       payment,
			AgreedEpsilon: w.terms.Epsilon,
		})
	}
}
