package market

import (
	"fmt"
	"slices"
	"testing"
)

// crowd returns a market in which every bid wins and negotiates, which is the most work.
func crowd(clients int) (Rules, []Terms) {
	rules := plainRules(Money(clients) * 2000 * unit)
	rules.Negotiation = &Negotiation{Budget: rules.Budget / 10, BuyerPatience: 0.9, ClientPatience: 0.9}
	simulation := Simulation{Epsilon: Range{3, 10}, CostFactor: Range{0.5, 1}, OfferProbability: 1}
	return rules, simulation.Terms(1, slices.Repeat([]int{600}, clients), rules.EpsilonCeiling())
}

func BenchmarkClear(b *testing.B) {
	for _, size := range []struct{ bits, clients int }{{2048, 10}, {2048, 1000}, {2048, 10000}, {3072, 1000}} {
		b.Run(fmt.Sprintf("bits=%d/bids=%d", size.bits, size.clients), func(b *testing.B) {
			key := must(GenerateKey(size.bits))
			rules, terms := crowd(size.clients)
			bids := sealBids(b, key, rules, terms)
			b.ReportAllocs()
			for b.Loop() {
				if result := clearBids(b, key, rules, 1, bids); len(result.Winners) != size.clients {
					b.Fatalf("%d winners, want all %d", len(result.Winners), size.clients)
				}
			}
		})
	}
}

func BenchmarkSealAll(b *testing.B) {
	for _, size := range []struct{ bits, clients int }{{3072, 1}, {2048, 10}, {2048, 1000}, {3072, 1000}} {
		b.Run(fmt.Sprintf("bits=%d/bids=%d", size.bits, size.clients), func(b *testing.B) {
			key := must(GenerateKey(size.bits))
			rules, terms := crowd(size.clients)
			for b.Loop() {
				sealBids(b, key, rules, terms)
			}
		})
	}
}

func BenchmarkAdmit(b *testing.B) {
	key := must(GenerateKey(3072))
	bid := sealBids(b, key, hospitalRules(), hospitalTerms()[:1])[0]
	for b.Loop() {
		if err := key.Scorer().Admit(bid.Binding, bid.Sealed); err != nil {
			b.Fatal(err)
		}
	}
}
