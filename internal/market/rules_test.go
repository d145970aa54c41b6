package market

import (
	"math"
	"strings"
	"testing"
)

func TestValidateNamesTheField(t *testing.T) {
	nan := math.NaN()
	for _, test := range []struct {
		field  string
		change func(*Rules)
	}{
		{"budget", func(r *Rules) { r.Budget = 0 }},
		{"budget", func(r *Rules) { r.Budget = MaxMoney + 1 }},
		{"auction.maxPayment", func(r *Rules) { r.MaxPayment = -1 }},
		{"privacy.maxEpsilon", func(r *Rules) { r.MaxEpsilon = 0 }},
		{"privacy.maxEpsilon", func(r *Rules) { r.MaxEpsilon = math.Inf(1) }},
		{"privacy.delta", func(r *Rules) { r.Delta = nan }},
		{"auction.score.form", func(r *Rules) { r.Score.Form = "Linear" }},
		{"auction.score.attributes", func(r *Rules) { r.Score.Attributes = nil }},
		{"auction.score.attributes", func(r *Rules) { r.Score.Form, r.Score.Attributes[0].Max = FLRNDP, nil }},
		{"auction.score.attributes[1].name", func(r *Rules) { r.Score.Attributes[1].Name = "" }},
		{"auction.score.attributes[1].name", func(r *Rules) { r.Score.Attributes[1].Name = Samples }},
		{"auction.score.attributes[0].weight", func(r *Rules) { r.Score.Attributes[0].Weight = -1 }},
		{"auction.score.attributes[0].max", func(r *Rules) { r.Score.Attributes[0].Max = &nan }},
		{"auction.score.attributes[0].max", func(r *Rules) { r.Score.Attributes[0].Max = new(0.5) }},
		{"auction.score.attributes[0].min", func(r *Rules) { r.Score.Attributes[0].Min = new(401.0) }},
		{"auction.score.attributes[1].min", func(r *Rules) { r.Score.Attributes[1].Min = new(11.0) }},
		{"auction.score.attributes[1].min", func(r *Rules) { r.Score.Attributes[1].Min = &nan }},
		{"negotiation.budget", func(r *Rules) { r.Negotiation.Budget = r.Budget }},
		{"negotiation.buyerPatience", func(r *Rules) { r.Negotiation.BuyerPatience = 1 }},
		{"negotiation.clientPatience", func(r *Rules) { r.Negotiation.ClientPatience = 0 }},
		{"negotiation.valuePerScore", func(r *Rules) { r.Negotiation.ValuePerScore = -1 }},
	} {
		rules := hospitalRules()
		test.change(&rules)
		if err := rules.Validate(); err == nil || !strings.HasPrefix(err.Error(), test.field+": ") {
			t.Errorf("got %v, want an error about %s", err, test.field)
		}
	}
}

// Whole messages are compared, so none can carry a value of the bid.
func TestCheckNamesTheFieldAndTheBound(t *testing.T) {
	for _, test := range []struct {
		want   string
		change func(*Rules, *Terms)
	}{
		{"", func(_ *Rules, t *Terms) { *t = Terms{500 * unit, 10, 400, nil, nil} }},
		{"", func(_ *Rules, t *Terms) { *t = Terms{0, MinEpsilon, 1, []Offer{{10, 0}}, nil} }},
		{"", func(r *Rules, t *Terms) { r.Score.Attributes[0].Max, t.Samples = nil, 99_999 }},
		{"cost: must be between 0 and the job's cap of 500", func(_ *Rules, t *Terms) { t.Cost = 500*unit + 1 }},
		{"cost: must be between 0 and the job's cap of 900", func(r *Rules, t *Terms) { r.MaxPayment, t.Cost = 0, 901*unit }},
		{"epsilon: must be between 0.01 and 10", func(_ *Rules, t *Terms) { t.Epsilon = 0 }},
		{"epsilon: must be between 0.01 and 4.5", func(r *Rules, _ *Terms) { r.Score.Attributes[1].Max = new(4.5) }},
		{"samples: must be between 1 and 400", func(_ *Rules, t *Terms) { t.Samples = 401 }},
		{"samples: must be between 350 and 400", func(r *Rules, _ *Terms) { r.Score.Attributes[0].Min = new(350.0) }},
		{"samples: must be below 400, where the FLRNDP score is zero", func(r *Rules, t *Terms) { r.Score.Form, t.Samples = FLRNDP, 400 }},
		{
			"samples: must be below 1/δ, where the job's δ is 1e-05, or the guarantee allows whole records to leak",
			func(r *Rules, t *Terms) { r.Score.Attributes[0].Max, t.Samples = nil, 100_000 },
		},
		{"offers: must have at most 16 entries", func(_ *Rules, t *Terms) { t.Offers = make([]Offer, 17) }},
		{"offers[0].epsilon: must be above the bid's epsilon and at most 10", func(_ *Rules, t *Terms) { t.Offers = []Offer{{5, 0}} }},
		{"offers[1].epsilon: must be above the bid's epsilon and at most 10", func(_ *Rules, t *Terms) { t.Offers = []Offer{{6, 0}, {11, 0}} }},
		{"offers[0].extraCost: must be between 0 and 1000000000", func(_ *Rules, t *Terms) { t.Offers = []Offer{{6, -1}} }},
		{"score: must be between 1e-100 and 1e100 under the job's weights", func(r *Rules, _ *Terms) { r.Score.Attributes[0].Weight = 100 }},
	} {
		rules, terms, got := hospitalRules(), cheap, ""
		test.change(&rules, &terms)
		if err := rules.Check(terms); err != nil {
			got = err.Error()
		}
		if got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}
