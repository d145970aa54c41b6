package tender

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/internal/market"
	"github.com/fedauction/fedauction/workers/protocol"
)

// maxTurnedAway bounds the refusals kept of bids that never counted, of which a tenant can make any
// number.
const maxTurnedAway = 100

// Clear runs the auction and the negotiation. Clear terms are sealed first, so that there is one
// auction path.
func (t *Tender) Clear(ctx context.Context, key *market.Key, seed int64, field Field) (market.Result, error) {
	in := t.Invitation
	refused := slices.Clone(field.Refused[:min(len(field.Refused), maxTurnedAway)])
	refuse := func(id market.ID, err error) {
		refused = append(refused, market.Refusal{Client: id, Reason: "spec.terms." + err.Error()})
	}
	var bids []market.Bid
	var bindings []market.Binding
	var terms []market.Terms
	for _, bid := range field.Entered {
		if bid.Spec.Terms == nil {
			bids = append(bids, market.Bid{Binding: in.binding(bid), Sealed: bid.Spec.Sealed})
		} else if converted, err := TermsOf(bid.Spec.Terms); err != nil {
			refuse(ID(bid), err)
		} else {
			bindings, terms = append(bindings, in.binding(bid)), append(terms, converted)
		}
	}
	sealed, errs := market.SealAll(ctx, in.key, in.Rules, bindings, terms)
	if ctx.Err() != nil {
		return market.Result{}, ctx.Err()
	}
	for i, binding := range bindings {
		if errs[i] != nil {
			refuse(binding.Bid, errs[i])
		} else {
			bids = append(bids, market.Bid{Binding: binding, Sealed: sealed[i]})
		}
	}
	result, err := market.Clear(ctx, key.Scorer(), key.Holder(), in.Rules, seed, bids)
	if err != nil {
		return market.Result{}, err
	}
	result.Bids, result.Refused = len(field.Entered), append(result.Refused, refused...)
	slices.SortFunc(result.Refused, func(a, b market.Refusal) int { return a.Client.Compare(b.Client) })
	return result, nil
}

// WhyNobodyWon explains an auction without winners. The best bid that keeps the rules always wins,
// so the explanation lies in the refusals.
func WhyNobodyWon(result market.Result) string {
	counts := map[string]int{}
	for _, refusal := range result.Refused {
		counts[refusal.Reason]++
	}
	reasons := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	reasons = reasons[:min(len(reasons), 3)]
	for i, reason := range reasons {
		reasons[i] = fmt.Sprintf("%d for %q", counts[reason], reason)
	}
	return "nobody can win the auction, since every bid was refused: " + strings.Join(reasons, ", ")
}

// Roster returns what the aggregator needs to train with an auction's winners.
func (t *Tender) Roster(job *v1alpha1.FederatedJob, result market.Result) *protocol.Roster {
	roster := &protocol.Roster{
		Job: job.Name, Budget: t.Invitation.Rules.Budget, Currency: job.Spec.Currency, Seed: job.Spec.Seed,
		Plan: t.Plan, Auction: result,
	}
	if spec := job.Spec.Simulation; spec != nil {
		shares := make(map[string]int, len(t.Sizes))
		for i := range t.Sizes {
			shares[SimulatedName(job, i)] = i
		}
		simulation := &protocol.Simulation{Sizes: t.Sizes, LabelAlpha: spec.LabelAlpha, Pods: min(int(spec.MaxPods), len(result.Winners))}
		for _, contract := range result.Winners {
			simulation.Shares = append(simulation.Shares, shares[contract.Client.Name])
		}
		roster.Simulation = simulation
	}
	return roster
}

// Committed returns the sum of an auction's payments and bonuses.
func Committed(result market.Result) market.Money {
	var total market.Money
	for _, contract := range result.Winners {
		total += contract.Payment + contract.Bonus
	}
	return total
}
