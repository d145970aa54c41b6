package market

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"math/big"
	"sort"
)

// This file is the auction and the negotiation as docs/mechanisms.md states them,
// in the clear and in exact fractions. It shares no arithmetic with the package.

func rat(x float64) *big.Rat       { return new(big.Rat).SetFloat64(x) }
func micro(m Money) *big.Rat       { return big.NewRat(int64(m), 1) }
func plus(a, b *big.Rat) *big.Rat  { return new(big.Rat).Add(a, b) }
func minus(a, b *big.Rat) *big.Rat { return new(big.Rat).Sub(a, b) }
func times(a, b *big.Rat) *big.Rat { return new(big.Rat).Mul(a, b) }
func over(a, b *big.Rat) *big.Rat  { return new(big.Rat).Quo(a, b) }
func floor(x *big.Rat) Money       { return Money(new(big.Int).Quo(x.Num(), x.Denom()).Int64()) }

// plainScore is exact for small whole values and weights, and otherwise good to a float64.
func plainScore(rules Rules, samples int, epsilon float64) *big.Rat {
	score := 1.0
	for _, a := range rules.Score.Attributes {
		value := map[string]float64{Samples: float64(samples), Epsilon: epsilon}[a.Name]
		if rules.Score.Form == FLRNDP {
			largest := rules.MaxEpsilon
			if a.Max != nil {
				largest = *a.Max
			}
			value = map[string]float64{Samples: math.Log(largest / value), Epsilon: math.Exp(value - largest)}[a.Name]
		}
		score *= math.Pow(value, a.Weight)
	}
	return rat(score)
}

type plainBid struct {
	Terms
	id         ID
	score, rho *big.Rat
	hash       string
}

// plainClear takes terms[i] as client i's.
func plainClear(rules Rules, seed int64, terms []Terms) Result {
	pool := rules.Budget
	if rules.Negotiation != nil {
		pool -= rules.Negotiation.Budget
	}
	ceiling := pool
	if rules.MaxPayment != 0 && rules.MaxPayment < pool {
		ceiling = rules.MaxPayment
	}

	var bids []plainBid
	for i, t := range terms {
		if t.Cost <= ceiling {
			id, score := clientID(i), plainScore(rules, t.Samples, t.Epsilon)
			hash := sha256.New()
			hash.Write(binary.BigEndian.AppendUint64(nil, uint64(seed)))
			hash.Write([]byte(id.Namespace + "/" + id.Name))
			bids = append(bids, plainBid{t, id, score, over(micro(max(t.Cost, 1)), score), string(hash.Sum(nil))})
		}
	}
	sort.Slice(bids, func(i, j int) bool {
		order := bids[i].rho.Cmp(bids[j].rho)
		return order < 0 || order == 0 && bids[i].hash < bids[j].hash
	})

	count, sum, winnersSum := 0, new(big.Rat), new(big.Rat)
	for k, bid := range bids {
		if sum = plus(sum, bid.score); times(bid.rho, sum).Cmp(micro(pool)) <= 0 {
			count, winnersSum = k+1, sum
		}
	}
	result := Result{Bids: len(terms), Opened: min(count+1, len(bids)), AllFit: count == len(bids), Unspent: pool}
	if count == 0 {
		return result
	}
	price := over(micro(pool), winnersSum)
	if count < len(bids) && bids[count].rho.Cmp(price) < 0 {
		price = bids[count].rho
	}
	result.Price, _ = over(price, rat(1e6)).Float64()
	for _, bid := range bids[:count] {
		payment := floor(times(price, bid.score))
		if payment > ceiling {
			payment = ceiling
			result.Capped++
		}
		result.Unspent -= payment
		result.Winners = append(result.Winners, Contract{bid.id, bid.Samples, bid.Epsilon, payment, bid.Epsilon, 0, bid.Attributes})
	}
	if rules.Negotiation != nil {
		plainNegotiate(rules, price, bids[:count], result.Winners, result.Unspent+rules.Negotiation.Budget)
	}
	return result
}

func plainNegotiate(rules Rules, value *big.Rat, bids []plainBid, contracts []Contract, left Money) {
	n := rules.Negotiation
	if n.ValuePerScore != 0 {
		value = rat(n.ValuePerScore * 1e6)
	}
	share := rat(n.ClientPatience * (1 - n.BuyerPatience) / (1 - n.BuyerPatience*n.ClientPatience))
	type candidate struct {
		contract    *Contract
		epsilon     float64
		gain, bonus *big.Rat
	}
	var candidates []candidate
	for i, bid := range bids {
		for _, offer := range bid.Offers {
			added := minus(plainScore(rules, bid.Samples, offer.Epsilon), bid.score)
			if gain := minus(times(value, added), micro(offer.ExtraCost)); gain.Cmp(micro(1)) >= 0 {
				candidates = append(candidates, candidate{&contracts[i], offer.Epsilon, gain, plus(micro(offer.ExtraCost), times(gain, share))})
			}
		}
	}
	sort.SliceStable(candidates, func(i, j int) bool {
		a, b := candidates[i], candidates[j]
		order := over(a.gain, a.bonus).Cmp(over(b.gain, b.bonus))
		return order > 0 || order == 0 && a.gain.Cmp(b.gain) > 0
	})
	accepted := map[*Contract]bool{}
	for _, c := range candidates {
		tooMuch := rules.MaxPayment != 0 && c.bonus.Cmp(micro(rules.MaxPayment-c.contract.Payment)) > 0
		if !accepted[c.contract] && !tooMuch && c.bonus.Cmp(micro(left)) <= 0 {
			accepted[c.contract] = true
			c.contract.AgreedEpsilon, c.contract.Bonus = c.epsilon, floor(plus(c.bonus, big.NewRat(1, 2)))
			left -= c.contract.Bonus
		}
	}
}
