package market

import (
	"encoding/json"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// agrees compares two results, with slack in micro-units for each amount.
func agrees(got, want Result, slack Money) bool {
	near := func(a, b, slack Money) bool { return within(a-b, -slack, slack) }
	return got.Bids == want.Bids && got.Opened-len(got.Refused) == want.Opened && got.AllFit == want.AllFit &&
		got.Capped == want.Capped && math.Abs(got.Price-want.Price) <= 1e-12*want.Price &&
		near(got.Unspent, want.Unspent, slack*Money(len(want.Winners))) &&
		slices.EqualFunc(got.Winners, want.Winners, func(a, b Contract) bool {
			amounts := near(a.Payment, b.Payment, slack) && near(a.Bonus, b.Bonus, slack)
			a.Payment, a.Bonus = b.Payment, b.Bonus
			return amounts && reflect.DeepEqual(a, b)
		})
}

func TestHospitals(t *testing.T) {
	key, rules := must(GenerateKey(2048)), hospitalRules()
	got := clearBids(t, key, rules, 0, sealBids(t, key, rules, hospitalTerms()))
	north, south, east := clientID(0), clientID(1), clientID(2)
	want := Result{Bids: 4, Opened: 4, Price: 1.427047803235159, Unspent: 2, Winners: []Contract{
		{east, 80, 8, 213_037228, 8, 0, nil},
		{south, 150, 3, 297_622771, 5, 21_225827, nil},
		{north, 180, 4, 389_339999, 6, 28_674267, nil},
	}}
	if !reflect.DeepEqual(got, want) || !agrees(got, plainClear(rules, 0, hospitalTerms()), 1) {
		t.Errorf("got %+v", got)
	}
}

func TestEncryptedAuctionMatchesThePlainOne(t *testing.T) {
	key := smallKey()
	encrypter := key.public.paillier.NewEncrypter(10000)
	check := func(slack Money) func(market) {
		return func(m market) {
			bids := make([]Bid, len(m.terms))
			for i, terms := range m.terms {
				// This goes round Seal's check, so bids above the cap reach the auction.
				bids[i] = Bid{binding(i), must(key.public.seal(encrypter, m.rules, binding(i), terms))}
			}
			if got, want := clearBids(t, key, m.rules, m.seed, bids), plainClear(m.rules, m.seed, m.terms); !agrees(got, want, slack) {
				t.Fatalf("market %+v:\n got %+v\nwant %+v", m, got, want)
			}
		}
	}
	eachMarket(1000, check(1), variedMarket)
	eachMarket(1000, check(0), tightMarket)
	eachMarket(300, check(1), namedMarket, variedScoreMarket)
	eachMarket(300, check(0), tightScoreMarket)
}

func TestTiesAndExactFitsMatchExactArithmetic(t *testing.T) {
	eachMarket(5000, func(m market) {
		if got, want := m.clearUnsealed(t), plainClear(m.rules, m.seed, m.terms); !agrees(got, want, 0) {
			t.Fatalf("market %+v:\n got %+v\nwant %+v", m, got, want)
		}
	}, tightMarket, tightScoreMarket)
}

func TestPayCoversCostsAndStaysWithinTheBudget(t *testing.T) {
	eachMarket(3000, func(m market) {
		result := m.clearUnsealed(t)
		var payments, bonuses Money
		for _, c := range result.Winners {
			payments, bonuses = payments+c.Payment, bonuses+c.Bonus
			if !within(c.Payment, m.termsOf(c.Client).Cost, m.rules.Cap()) || c.Bonus < 0 ||
				m.rules.MaxPayment > 0 && c.Payment+c.Bonus > m.rules.MaxPayment {
				t.Fatalf("market %+v: contract %+v", m, c)
			}
		}
		if payments > m.rules.Pool() || payments+bonuses > m.rules.Budget || result.Unspent != m.rules.Pool()-payments {
			t.Fatalf("market %+v: overspent: %+v", m, result)
		}
		if count := Money(len(result.Winners)); !m.rules.isScoreAuction() && result.AllFit && result.Capped == 0 && count > 0 && result.Unspent > count {
			t.Fatalf("market %+v: every bid fits, yet %s is unspent", m, result.Unspent)
		}
		if _, err := json.Marshal(result); err != nil {
			t.Fatalf("market %+v: %v", m, err)
		}
	}, variedMarket, tightMarket, extremeMarket, variedScoreMarket, tightScoreMarket, extremeScoreMarket)
}

func TestNoMisreportedCostGains(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	eachMarket(1000, func(m market) {
		if len(m.terms) == 0 {
			return
		}
		for i := range m.terms {
			m.terms[i].Offers = nil
		}
		if m.rules.isScoreAuction() {
			m.rules.Mechanism = SecondScore
		}
		liar := random.IntN(len(m.terms))
		cost := m.terms[liar].Cost
		profit := func(reported Money) Money {
			for _, c := range m.withCost(liar, reported).clearUnsealed(t).Winners {
				if c.Client == clientID(liar) {
					return c.Payment - cost
				}
			}
			return 0
		}
		honest := profit(cost)
		// The lies most likely to pay are at the edges: free, the payment itself, and the cap.
		lies := []Money{0, max(0, cost-1), cost + 1, cost + honest, cost + honest + 1, m.rules.Cap(), Money(random.Int64N(int64(m.rules.Cap())))}
		for _, lie := range lies {
			if got := profit(lie); got > honest {
				t.Fatalf("market %+v: client %d earns %s by reporting %s, and %s honestly", m, liar, got, lie, honest)
			}
		}
	}, variedMarket, tightMarket, variedScoreMarket, tightScoreMarket)
}

func TestNegotiationLeavesNeitherSideWorseOff(t *testing.T) {
	deals := 0
	eachMarket(3000, func(m market) {
		if m.rules.Negotiation == nil {
			return
		}
		result, without := m.clearUnsealed(t), m
		without.rules.Budget, without.rules.Negotiation = m.rules.Pool(), nil
		for i, before := range without.clearUnsealed(t).Winners {
			after := result.Winners[i]
			if reflect.DeepEqual(after, before) {
				continue
			}
			deals++
			offers := m.termsOf(after.Client).Offers
			offer := offers[slices.IndexFunc(offers, func(o Offer) bool { return o.Epsilon == after.AgreedEpsilon })]
			value := result.Price
			if m.rules.Negotiation.ValuePerScore > 0 {
				value = m.rules.Negotiation.ValuePerScore
			}
			added := minus(plainScore(m.rules, m.termsOf(after.Client), after.AgreedEpsilon), plainScore(m.rules, m.termsOf(after.Client), after.Epsilon))
			worth := times(rat(value*1e6), added)
			if after.Payment != before.Payment || after.Bonus < offer.ExtraCost || micro(after.Bonus).Cmp(worth) > 0 {
				t.Fatalf("market %+v: %+v became %+v, which is worth %s", m, before, after, worth.FloatString(1))
			}
		}
	}, variedMarket, variedScoreMarket)
	if deals < shortened(1000) {
		t.Errorf("only %d deals were tested", deals)
	}
}

func TestNegotiationAtItsEdges(t *testing.T) {
	// One winner with S = 10ε is paid the pool of 100. A unit of ε is worth 10, and the client gets a third of a gain.
	for name, test := range map[string]struct {
		reserve, maxPayment Money
		offers              []Offer
		epsilon             float64
		bonus               Money
	}{
		"no gain":                {50 * unit, 0, []Offer{{2, 10 * unit}}, 1, 0},
		"one micro-unit of gain": {50 * unit, 0, []Offer{{2, 10*unit - 1}}, 2, 10*unit - 1},
		"just within the budget": {4 * unit, 0, []Offer{{2, unit}}, 2, 4 * unit},
		"just past the budget":   {4*unit - 1, 0, []Offer{{2, unit}}, 1, 0},
		"just within maxPayment": {50 * unit, 104 * unit, []Offer{{2, unit}}, 2, 4 * unit},
		"just past maxPayment":   {50 * unit, 104*unit - 1, []Offer{{2, unit}}, 1, 0},
		"best ratio, not gain":   {50 * unit, 0, []Offer{{5, 10 * unit}, {2, unit}}, 2, 4 * unit},
		"equal ratios":           {50 * unit, 0, []Offer{{2, unit}, {3, 2 * unit}}, 3, 8 * unit},
		"the best is too costly": {5 * unit, 0, []Offer{{4, 0}, {2, unit}}, 2, 4 * unit},
		"no reserve":             {0, 0, []Offer{{2, unit}}, 1, 0},
	} {
		rules := plainRules(100*unit + test.reserve)
		rules.MaxPayment, rules.Score.Attributes[1].Weight = test.maxPayment, 1
		rules.Negotiation = &Negotiation{Budget: test.reserve, BuyerPatience: 0.5, ClientPatience: 0.5, ValuePerScore: 1}
		got := market{0, rules, []Terms{{unit, 1, 10, test.offers, nil}}}.clearUnsealed(t).Winners[0]
		if want := (Contract{clientID(0), 10, 1, 100 * unit, test.epsilon, test.bonus, nil}); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestEqualRatiosFallToTheSeed(t *testing.T) {
	// ρ = cost / (samples × ε^0.3) is the same for all, since 1024^0.3 = 8. No float64 shows it.
	terms := []Terms{{30 * unit, 0.3, 21, nil, nil}, {70 * unit, 0.3, 49, nil, nil}, {80 * unit, 307.2, 7, nil, nil}}
	rules := plainRules(180 * unit)
	rules.MaxEpsilon = 400
	for seed := range int64(50) {
		result := market{seed, rules, terms}.clearUnsealed(t)
		byLot := slices.IsSortedFunc(result.Winners, func(a, b Contract) int {
			x, y := lot(seed, a.Client), lot(seed, b.Client)
			return slices.Compare(x[:], y[:])
		})
		if !byLot || len(result.Winners) != 3 || result.Unspent != 0 {
			t.Fatalf("seed %d: %+v", seed, result)
		}
	}
}

func TestLogarithmAndExponential(t *testing.T) {
	closeTo := func(got, want *big.Float) bool {
		difference := newFloat().Sub(got, want)
		return difference.Sign() == 0 || difference.MantExp(nil) < want.MantExp(nil)-135
	}
	constant := func(digits string) *big.Float {
		x, _ := newFloat().SetString(digits)
		return x
	}
	ln10 := newFloat().SetInt(ln(fixedInt(10)))
	if !closeTo(ln10.SetMantExp(ln10, -fractionBits), constant("2.30258509299404568401799145468436420760110148862877")) ||
		!closeTo(exp(fixedInt(1)), constant("2.71828182845904523536028747135266249775724709369995")) {
		t.Errorf("ln 10 = %v, e = %v", ln10, exp(fixedInt(1)))
	}
	random := rand.New(rand.NewPCG(2, 2))
	for range 2000 {
		x := 0.01 * math.Pow(1e17, random.Float64())
		if got := exp(ln(fixedDecimal(x))); !closeTo(got, constant(decimal(x))) {
			t.Fatalf("exp(ln(%v)) = %v", x, got)
		}
	}
}

func TestEveryValidBidIsWithinTheHeadroom(t *testing.T) {
	eachMarket(1000, func(m market) {
		w := m.rules.weights()
		for _, terms := range m.terms {
			if w.sum(m.rules.numbers(terms)).CmpAbs(m.rules.largestSum()) > 0 || !smallKey().public.paillier.Holds(m.rules.largestSum()) {
				t.Fatalf("market %+v: %+v overflows", m, terms)
			}
		}
	}, extremeMarket, extremeScoreMarket)
}
