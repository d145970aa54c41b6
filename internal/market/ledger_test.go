package market

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

func TestAChainStaysWithinTheBudget(t *testing.T) {
	laterWinners := 0
	for _, kind := range []func(int64) market{variedMarket, tightMarket, variedScoreMarket, tightScoreMarket} {
		for seed := range int64(300) {
			full := kind(seed).rules
			var standing []Contract
			var payments, bonuses Money
			for auction := range int64(4) {
				m := market{seed, full.Less(standing), kind(seed + 1000*auction).terms}
				result := m.clearUnsealed(t)
				for _, refusal := range result.Refused {
					if full.Check(m.termsOf(refusal.Client)) == nil {
						t.Fatalf("market %+v: a bid that the full rules admit was refused: %+v", m, refusal)
					}
				}
				for _, c := range result.Winners {
					if payments, bonuses = payments+c.Payment, bonuses+c.Bonus; c.Payment < m.termsOf(c.Client).Cost {
						t.Fatalf("market %+v: contract %+v", m, c)
					}
				}
				if payments > full.Pool() || payments+bonuses > full.Budget {
					t.Fatalf("market %+v: payments of %s and bonuses of %s", m, payments, bonuses)
				}
				laterWinners += min(len(standing), len(result.Winners))
				standing = append(standing, result.Winners...)
			}
		}
	}
	if laterWinners < 500 {
		t.Errorf("only %d later winners were tested", laterWinners)
	}
}

// An auction on what is left is the auction of a job with that budget, but for who is refused.
func TestLessClearsLikeASmallerBudget(t *testing.T) {
	eachMarket(1000, func(m market) {
		smaller, held := m.rules, m.rules.Pool()/3
		smaller.Budget -= held
		m.rules = m.rules.Less([]Contract{{Payment: held / 2}}).Less([]Contract{{Payment: held - held/2}})
		got, want := m.clearUnsealed(t), plainClear(smaller, m.seed, m.terms)
		if want.Opened, want.AllFit = got.Opened-len(got.Refused), got.AllFit; m.rules.Cap() > 0 && !agrees(got, want, 1) {
			t.Fatalf("market %+v:\n got %+v\nwant %+v", m, got, want)
		}
	}, variedMarket, variedScoreMarket, tightScoreMarket)
}

func TestSealedBidsOutliveTheirAuction(t *testing.T) {
	key, rules := smallKey(), labRules()
	bids := sealBids(t, key, rules, append(labTerms(), lab(100, 1, 5), lab(0, 1, 5)))
	// The best bid, for 300, no longer fits.
	got := clearBids(t, key, rules.Less([]Contract{{Payment: 300 * unit, Bonus: 1}}), 1, bids[:6])
	if len(got.Winners) != 1 || got.Winners[0].Client != clientID(5) || got.Refused != nil || got.Unspent != 200*unit-1 {
		t.Errorf("got %+v", got)
	}
	for _, held := range []Money{600 * unit, MaxMoney} {
		got := clearBids(t, key, rules.Less(slices.Repeat([]Contract{{Payment: held, Bonus: held}}, 10_000)), 1, bids)
		if !reflect.DeepEqual(got, Result{Bids: 7}) {
			t.Errorf("with nothing left, got %+v", got)
		}
	}
}

func TestSettle(t *testing.T) {
	claims := []Claim{{25, 100, 0.57}, {50, 200, 0.57}, {40, 100, 0.1}, {0, 100, math.NaN()}, {10, 10, math.Inf(1)}}
	for budget, want := range map[Money][]Money{
		1000: {57, 114, 40, 0, 10},
		221:  {57, 114, 40, 0, 10},
		155:  {35, 70, 40, 0, 10},
		125:  {25, 50, 40, 0, 10},
	} {
		if got := Settle(budget, claims); !slices.Equal(got, want) {
			t.Errorf("a budget of %d gave %d, want %d", budget, got, want)
		}
	}
}

func TestSettlementCoversEarningsAndStaysWithinTheBudget(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for range 5000 {
		budget := 1 + Money(math.Pow(float64(MaxMoney-1), random.Float64()))
		claims, left := make([]Claim, random.IntN(8)), budget
		for i := range claims {
			total := Money(random.Int64N(int64(budget) + 1))
			claims[i] = Claim{Money(random.Int64N(int64(min(total, left)) + 1)), total, pick(random, 0, 1, random.Float64())}
			left -= claims[i].Earned
		}
		unspent, short := budget, false
		for i, owed := range Settle(budget, claims) {
			c := claims[i]
			due := max(c.Earned, floor(times(written(c.EpsilonShare), micro(c.Total))))
			if unspent, short = unspent-owed, short || owed < due; !within(owed, c.Earned, due) {
				t.Fatalf("budget %d: %+v is owed %d", budget, c, owed)
			}
		}
		if unspent < 0 || short && unspent >= Money(len(claims)) {
			t.Fatalf("budget %d: %+v leave %d", budget, claims, unspent)
		}
	}
}
