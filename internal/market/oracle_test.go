package market

import (
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"math"
	"math/big"
	"slices"
	"sort"
	"strconv"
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

// written returns x as the decimal that a person wrote.
func written(x float64) *big.Rat {
	exact, _ := new(big.Rat).SetString(strconv.FormatFloat(x, 'e', -1, 64))
	return exact
}

// plainScore scores terms at an ε. A product is exact for small whole values and
// weights, and otherwise good to a float64. The other forms are exact.
func plainScore(rules Rules, t Terms, epsilon float64) *big.Rat {
	values := map[string]float64{Samples: float64(t.Samples), Epsilon: epsilon}
	maps.Copy(values, t.Attributes)
	if rules.Score.Form == Linear || rules.Score.Form == Minimum {
		return plainScaledScore(rules.Score, values)
	}
	score := 1.0
	for _, a := range rules.Score.Attributes {
		value := values[a.Name]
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

func plainScaledScore(score Score, values map[string]float64) *big.Rat {
	var least *big.Rat
	sum := new(big.Rat)
	for _, a := range score.Attributes {
		term := times(written(a.Weight), over(minus(written(values[a.Name]), written(*a.Min)), minus(written(*a.Max), written(*a.Min))))
		if sum = plus(sum, term); a.Weight > 0 && (least == nil || term.Cmp(least) < 0) {
			least = term
		}
	}
	if score.Form == Minimum {
		return least
	}
	return sum
}

type plainBid struct {
	Terms
	id         ID
	score, rho *big.Rat // In a score auction, rho is minus the rank value.
	hash       string
}

// plainClear takes terms[i] as client i's.
func plainClear(rules Rules, seed int64, terms []Terms) Result {
	pool := rules.Budget
	if rules.Negotiation != nil {
		pool -= rules.Negotiation.Budget
	}
	ceiling := pool
	if rules.Mechanism == SecondScore {
		ceiling /= Money(rules.MaxWinners)
	}
	if rules.MaxPayment != 0 && rules.MaxPayment < ceiling {
		ceiling = rules.MaxPayment
	}

	var bids []plainBid
	for i, t := range terms {
		id, score := clientID(i), plainScore(rules, t, t.Epsilon)
		hash := sha256.New()
		hash.Write(binary.BigEndian.AppendUint64(nil, uint64(seed)))
		hash.Write([]byte(id.Namespace + "/" + id.Name))
		bid := plainBid{Terms: t, id: id, score: score, hash: string(hash.Sum(nil))}
		if rules.MaxWinners > 0 {
			bid.rho = minus(times(written(rules.CostWeight), over(micro(t.Cost), micro(rules.MaxPayment))), score)
		} else {
			bid.rho = over(micro(max(t.Cost, 1)), score)
		}
		bids = append(bids, bid)
	}
	sort.Slice(bids, func(i, j int) bool {
		order := bids[i].rho.Cmp(bids[j].rho)
		return order < 0 || order == 0 && bids[i].hash < bids[j].hash
	})

	tooCostly := func(bid plainBid) bool { return bid.Cost > ceiling }
	lastIsTooCostly := len(bids) > 0 && tooCostly(bids[len(bids)-1])
	bids = slices.DeleteFunc(bids, tooCostly)
	if rules.MaxWinners > 0 {
		result := plainScoreAuction(rules, bids, ceiling, Result{Bids: len(terms), Unspent: pool})
		if rules.Mechanism == FirstScore && len(result.Winners) == rules.MaxWinners && lastIsTooCostly {
			result.AllFit = false // That bid stays shut, so nobody knows that it is invalid.
		}
		return result
	}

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

func plainScoreAuction(rules Rules, bids []plainBid, ceiling Money, result Result) Result {
	var winners []plainBid
	for _, bid := range bids {
		if len(winners) == rules.MaxWinners {
			if rules.Mechanism == SecondScore {
				result.Opened++
			}
			break
		}
		result.Opened++
		payment := bid.Cost
		if rules.Mechanism == SecondScore {
			due := micro(ceiling + 1)
			if len(bids) > rules.MaxWinners {
				lead := minus(bids[rules.MaxWinners].rho, bid.rho)
				due = plus(micro(bid.Cost), over(times(lead, micro(rules.MaxPayment)), written(rules.CostWeight)))
			}
			if payment = ceiling; due.Cmp(micro(ceiling+1)) < 0 {
				payment = floor(due)
			} else {
				result.Capped++
			}
		} else if payment > result.Unspent {
			continue
		}
		winners, result.Unspent = append(winners, bid), result.Unspent-payment
		result.Winners = append(result.Winners, Contract{bid.id, bid.Samples, bid.Epsilon, payment, bid.Epsilon, 0, bid.Attributes})
	}
	result.AllFit = len(winners) == len(bids)
	if rules.Negotiation != nil {
		plainNegotiate(rules, nil, winners, result.Winners, result.Unspent+rules.Negotiation.Budget)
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
			added := minus(plainScore(rules, bid.Terms, offer.Epsilon), bid.score)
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
