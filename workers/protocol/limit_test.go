package protocol

import (
	"math/rand/v2"
	"testing"

	"github.com/fedauction/fedauction/internal/learn/accountant"
	"github.com/fedauction/fedauction/internal/market"
)

func TestPublicLimitGivesTheSameMechanism(t *testing.T) {
	random, binding := rand.New(rand.NewPCG(1, 1)), 0
	const trials = 60
	for range trials {
		plan := Plan{Rounds: 1 + random.IntN(50), LocalSteps: 1 + random.IntN(10), BatchSize: 32, Delta: 1e-5}
		c := market.Contract{Samples: 20 + random.IntN(2000), Epsilon: 0.2 + 4*random.Float64()}
		c.AgreedEpsilon = c.Epsilon * (1 + random.Float64())
		ceiling, delta := c.AgreedEpsilon*(1+0.3*random.Float64()), []float64{1e-5, 1e-10}[random.IntN(2)]
		order := accountant.FilterOrder(ceiling*(1+random.Float64()), delta)
		limit := accountant.Limit{Order: order, RDP: accountant.Reservation(order, ceiling, delta)}
		public, err := plan.PublicLimit(c, limit)
		if err != nil || !plan.Trainable(ceiling, limit) {
			t.Fatalf("%+v cannot train within %+v: %v", c, limit, err)
		}
		want, _ := plan.Mechanism(Contract{Contract: c, Limit: &limit})
		if got, err := plan.Mechanism(Contract{Contract: c, Limit: public}); err != nil || got != want || accountant.RDP(plan.Whole(got), order) > limit.RDP {
			t.Fatalf("%+v under %+v: got %+v, %v; want %+v", c, limit, got, err, want)
		}
		if public != nil {
			binding++
		}
	}
	if binding == 0 || binding == trials {
		t.Errorf("the limit added noise in %d of %d trials, which leaves a case out", binding, trials)
	}
}

func TestLimitThatTheCountUsesUpIsNotTrainable(t *testing.T) {
	order := accountant.FilterOrder(0.05, 1e-12)
	limit := accountant.Limit{Order: order, RDP: accountant.Reservation(order, 0.05, 1e-12)}
	if (Plan{Rounds: 1, LocalSteps: 1, BatchSize: 1, Delta: 0.1}).Trainable(0.05, limit) {
		t.Error("a job with δ = 0.1 fits a ceiling at δ = 1e-12")
	}
}

func TestLastWordFormat(t *testing.T) {
	const golden = `the ledger is closed (v1): {"jobUID":"job","order":3.9,"rdp":0.25}`
	want := LastWord{JobUID: "job", Order: 3.9, RDP: 0.25}
	if got, ok := ParseLastWord(golden); !ok || got != want || want.Error() != golden {
		t.Errorf("got %+v, %t from %s", got, ok, want.Error())
	}
	for _, message := range []string{"", "no disk", golden[:len(golden)-2], `the aggregator answered 400: ` + golden} {
		if _, ok := ParseLastWord(message); ok {
			t.Errorf("%q counts as a last word", message)
		}
	}
}
