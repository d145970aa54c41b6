package market

import (
	"fmt"
	"sync"
	"testing"

	"github.com/fedauction/fedauction/internal/paillier"
)

// smallKey makes thousands of encrypted auctions affordable. No exported function accepts one.
var smallKey = sync.OnceValue(func() *Key { return must(generateKey(paillier.MinBits)) })

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func defaultScore() Score {
	return Score{Form: Product, Attributes: []Attribute{{Name: Samples, Weight: 1}, {Name: Epsilon, Weight: 0.3}}}
}

func plainRules(budget Money) Rules {
	return Rules{Budget: budget, MaxEpsilon: 10, Delta: 1e-10, Score: defaultScore()}
}

func hospitalRules() Rules {
	rules := plainRules(1000 * unit)
	rules.MaxPayment, rules.Delta = 500*unit, 1e-5
	rules.Score.Attributes[0].Max = new(400.0)
	rules.Negotiation = &Negotiation{Budget: 100 * unit, BuyerPatience: 0.9, ClientPatience: 0.8}
	return rules
}

// hospitalTerms returns the bids of north, south, east and west.
func hospitalTerms() []Terms {
	return []Terms{
		{Cost: 300 * unit, Epsilon: 4, Samples: 180, Offers: []Offer{{6, 20 * unit}, {8, 120 * unit}}},
		{Cost: 220 * unit, Epsilon: 3, Samples: 150, Offers: []Offer{{5, 10 * unit}}},
		{Cost: 150 * unit, Epsilon: 8, Samples: 80},
		{Cost: 400 * unit, Epsilon: 2, Samples: 45},
	}
}

func clientID(i int) ID { return ID{Namespace: "lab", Name: fmt.Sprint("client-", i)} }

func binding(i int) Binding {
	return Binding{Bid: clientID(i), Source: "records/data.csv", JobUID: "uid-1", JobDigest: [32]byte{1, 2, 3}}
}

// sealBids seals terms[i] as client i.
func sealBids(t testing.TB, key *Key, rules Rules, terms []Terms) []Bid {
	t.Helper()
	bindings := make([]Binding, len(terms))
	for i := range terms {
		bindings[i] = binding(i)
	}
	sealed, errs := SealAll(t.Context(), key.Public(), rules, bindings, terms)
	bids := make([]Bid, len(terms))
	for i := range bids {
		if errs[i] != nil {
			t.Fatalf("sealing %+v: %v", terms[i], errs[i])
		}
		bids[i] = Bid{Binding: bindings[i], Sealed: sealed[i]}
	}
	return bids
}

func clearBids(t testing.TB, key *Key, rules Rules, seed int64, bids []Bid) Result {
	t.Helper()
	result, err := Clear(t.Context(), key.Scorer(), key.Holder(), rules, seed, bids)
	if err != nil {
		t.Fatal(err)
	}
	return result
}
