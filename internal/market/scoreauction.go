package market

import (
	"iter"
	"math/big"
)

// firstScore is SecMDGM's auction, for several winners: it passes over a bid that
// the rest of the pool cannot pay, and pays each winner its bid.
func (r Rules) firstScore(ranking iter.Seq[candidate]) outcome {
	var winners []candidate
	left := r.Pool()
	for bid := range ranking {
		if bid.terms.Cost > left {
			continue
		}
		winners, left = append(winners, bid), left-bid.terms.Cost
		if len(winners) == r.MaxWinners {
			break
		}
	}
	return outcome{winners: winners, due: func(w candidate) Money { return w.terms.Cost }}
}

// secondScore pays each winner the highest cost at which it would have kept level
// with the best loser (Che, "Design competition through multidimensional auctions",
// 1993). The cap keeps MaxWinners payments within the pool.
//
// The payment comes from the same levels as the ranking, and a level holds the
// cost exactly. So it is never below the winner's cost, and does not depend on it.
func (r Rules) secondScore(ranking iter.Seq[candidate]) outcome {
	var (
		winners   []candidate
		bestLoser *big.Int
	)
	for bid := range ranking {
		if len(winners) == r.MaxWinners {
			bestLoser = bid.level
			break
		}
		winners = append(winners, bid)
	}
	return outcome{winners: winners, due: func(w candidate) Money {
		if bestLoser == nil {
			return aboveAnyCap
		}
		lead := new(big.Int).Sub(bestLoser, w.level)
		if lead.Rsh(lead, tieBits).Cmp(big.NewInt(int64(MaxMoney))) > 0 {
			return aboveAnyCap
		}
		return w.terms.Cost + Money(lead.Int64())
	}}
}

const aboveAnyCap = MaxMoney + 1
