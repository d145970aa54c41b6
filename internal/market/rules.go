// Package market decides who trains and for how much: it seals bids, clears the
// auction on them, negotiates larger privacy budgets and works out the pay.
// docs/mechanisms.md states the rules and the sealed format.
//
// FLRNDP is the paper that the Threshold auction and the negotiation come from.
package market

import (
	"cmp"
	"errors"
	"fmt"
	"math"
)

// epsilonLimit bounds the MaxEpsilon of any job, and with it the numbers that a bid encrypts.
const epsilonLimit = 1e6

// Rules is what a job publishes about its auction.
type Rules struct {
	Budget Money `json:"budget"`
	// MaxPayment bounds one client's payment plus bonus. Zero means no bound.
	MaxPayment Money   `json:"maxPayment,omitempty"`
	MaxEpsilon float64 `json:"maxEpsilon"`
	Delta      float64 `json:"delta"`
	Score      Score   `json:"score"`
	// Negotiation is nil if the job ignores offers.
	Negotiation *Negotiation `json:"negotiation,omitempty"`
}

// Negotiation is how the buyer bargains over the winners' offers.
type Negotiation struct {
	// Budget is the part of the job's budget that is kept out of the auction.
	Budget         Money   `json:"budget"`
	BuyerPatience  float64 `json:"buyerPatience"`  // δ_b
	ClientPatience float64 `json:"clientPatience"` // δ_c
	// ValuePerScore (v) is what a unit of score is worth to the buyer. Zero means the auction's price.
	ValuePerScore float64 `json:"valuePerScore,omitempty"`
}

// Pool returns what the auction may spend.
func (r Rules) Pool() Money {
	if r.Negotiation == nil {
		return r.Budget
	}
	return r.Budget - r.Negotiation.Budget
}

// Cap returns the most that the auction pays one winner.
func (r Rules) Cap() Money { return min(r.Pool(), r.clientLimit()) }

// clientLimit is the most that one client gets in payment and bonus together.
func (r Rules) clientLimit() Money { return cmp.Or(r.MaxPayment, r.Budget) }

// EpsilonCeiling returns the largest ε that a bid or an offer may name.
func (r Rules) EpsilonCeiling() float64 {
	_, high := r.Score.bounds(Epsilon, MinEpsilon, r.MaxEpsilon)
	return high
}

// Validate reports the first thing that would keep an auction from running.
// The message starts with the field's path in a job's spec.
func (r Rules) Validate() error {
	switch {
	case !within(r.Budget, 1, MaxMoney):
		return fmt.Errorf("budget: must be above 0 and at most %s", MaxMoney)
	case !within(r.MaxPayment, 0, MaxMoney):
		return fmt.Errorf("auction.maxPayment: %w", errMoneyRange)
	case !within(r.MaxEpsilon, MinEpsilon, epsilonLimit):
		return fmt.Errorf("privacy.maxEpsilon: must be between %s and %s", decimal(MinEpsilon), decimal(epsilonLimit))
	case !isFraction(r.Delta):
		return errors.New("privacy.delta: must be above 0 and below 1")
	}
	if err := r.Score.validate(r.MaxEpsilon); err != nil {
		return fmt.Errorf("auction.score.%w", err)
	}
	switch n := r.Negotiation; {
	case n == nil:
		return nil
	case !within(n.Budget, 0, r.Budget-1):
		return fmt.Errorf("negotiation.budget: must be at least 0 and below the job's budget of %s", r.Budget)
	case !isFraction(n.BuyerPatience):
		return errors.New("negotiation.buyerPatience: must be above 0 and below 1")
	case !isFraction(n.ClientPatience):
		return errors.New("negotiation.clientPatience: must be above 0 and below 1")
	case !within(n.ValuePerScore, 0, math.MaxFloat64):
		return errors.New("negotiation.valuePerScore: must be finite and not negative")
	}
	return nil
}

func isFraction(x float64) bool { return 0 < x && x < 1 }
