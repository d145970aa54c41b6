package tender

import (
	"context"
	"slices"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/internal/market"
	"github.com/fedauction/fedauction/workers/protocol"
	"github.com/fedauction/fedauction/workers/vertical"
)

// MaxTurnedAway bounds the refusals kept of bids that never counted, of which a tenant can make any
// number.
const MaxTurnedAway = 100

// Clear holds the auction that a call asks for, after those in the roster, which is nil before the
// first. Its errors pass: a bad bid is refused.
func (t *Tender) Clear(ctx context.Context, key *market.Key, before *protocol.Roster, call Call, field Field) (protocol.Period, error) {
	period, rules := protocol.Period{FromRound: call.FromRound}, t.Rules
	out := map[market.ID]bool{}
	for _, drop := range call.Drops {
		out[drop.Client] = true
		period.Dropped = append(period.Dropped, drop.Refusal)
	}
	if before != nil && t.Invitation.KeepWinners {
		var standing []market.Contract
		for _, contract := range before.Serving() {
			if !out[contract.Client] {
				out[contract.Client] = true
				period.Contracts, standing = append(period.Contracts, contract), append(standing, contract.Contract)
			}
		}
		rules = rules.Less(standing)
	}
	field.Entered = slices.DeleteFunc(slices.Clone(field.Entered), func(bid *v1alpha1.ClientBid) bool {
		return out[ID(bid)] || before != nil && before.Dropped(ID(bid)) != ""
	})
	var err error
	if period.Auction, err = t.auction(ctx, key, rules, field); err != nil {
		return protocol.Period{}, err
	}
	if room := vertical.MaxParties - len(period.Contracts); rules.Vertical && len(period.Auction.Winners) > room {
		period.Auction.Winners, period.Auction.AllFit = period.Auction.Winners[:room], false
	}
	for _, won := range period.Auction.Winners {
		contract := protocol.Contract{Contract: won}
		if before != nil {
			if earlier := before.Latest(won.Client); earlier != nil && earlier.AgreedEpsilon > won.AgreedEpsilon {
				contract.AgreedEpsilon, contract.PaidEpsilon = earlier.AgreedEpsilon, won.AgreedEpsilon
			}
		}
		period.Contracts = append(period.Contracts, contract)
	}
	return period, nil
}

// auction runs an auction and its negotiation. Clear terms are sealed first, so that there is one
// auction path.
func (t *Tender) auction(ctx context.Context, key *market.Key, rules market.Rules, field Field) (market.Result, error) {
	in := t.Invitation
	refused := slices.Clone(field.Refused[:min(len(field.Refused), MaxTurnedAway)])
	var bids []market.Bid
	var unsealed []*v1alpha1.ClientBid
	for _, bid := range field.Entered {
		if bid.Spec.Terms == nil {
			bids = append(bids, market.Bid{Binding: in.binding(bid), Sealed: bid.Spec.Sealed})
		} else {
			unsealed = append(unsealed, bid)
		}
	}
	sealed, errs := in.SealAll(ctx, unsealed)
	if ctx.Err() != nil {
		return market.Result{}, ctx.Err()
	}
	for i, bid := range unsealed {
		if errs[i] != nil {
			refused = append(refused, market.Refusal{Client: ID(bid), Reason: "spec.terms." + errs[i].Error()})
		} else {
			bids = append(bids, market.Bid{Binding: in.binding(bid), Sealed: sealed[i]})
		}
	}
	result, err := market.Clear(ctx, key.Scorer(), key.Holder(), rules, t.Seed, bids)
	if err != nil {
		return market.Result{}, err
	}
	result.Bids, result.Refused = len(field.Entered), append(result.Refused, refused...)
	slices.SortFunc(result.Refused, func(a, b market.Refusal) int { return a.Client.Compare(b.Client) })
	return result, nil
}

// Committed returns the sum of an auction's payments and bonuses.
func Committed(result market.Result) market.Money {
	var total market.Money
	for _, contract := range result.Winners {
		total += contract.Payment + contract.Bonus
	}
	return total
}
