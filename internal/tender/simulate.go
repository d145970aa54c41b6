package tender

import (
	"fmt"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/internal/market"
)

// SimulatedName returns the name of the bid of a job's simulated client, counted from 0.
func SimulatedName(job *v1alpha1.FederatedJob, client int) string {
	digits := len(strconv.Itoa(int(job.Spec.Simulation.Clients) - 1))
	return fmt.Sprintf("%s-%0*d", job.Name, digits, client)
}

// SimulatedBids returns the bids of a job's simulated clients. They follow from the job's spec and
// the size of its data alone, so no object that a tenant can edit takes part in a simulation.
func (t *Tender) SimulatedBids(job *v1alpha1.FederatedJob) []*v1alpha1.ClientBid {
	spec, rules := job.Spec.Simulation, t.Invitation.Rules
	ceiling := rules.MaxEpsilon
	for _, attribute := range rules.Score.Attributes {
		if attribute.Name == market.Epsilon && attribute.Max != nil {
			ceiling = min(ceiling, *attribute.Max)
		}
	}
	simulation := market.Simulation{
		Epsilon: market.Range(spec.Epsilon), CostFactor: market.Range(*spec.CostFactor), OfferProbability: *spec.OfferProbability,
	}
	var bids []*v1alpha1.ClientBid
	for i, drawn := range simulation.Terms(job.Spec.Seed, t.Sizes, ceiling) {
		terms := &v1alpha1.Terms{
			Cost: v1alpha1.Amount(drawn.Cost.Float()), Epsilon: v1alpha1.Epsilon(drawn.Epsilon), Samples: int32(drawn.Samples),
		}
		for _, offer := range drawn.Offers {
			terms.Offers = append(terms.Offers, v1alpha1.Offer{
				Epsilon: v1alpha1.Epsilon(offer.Epsilon), ExtraCost: v1alpha1.Amount(offer.ExtraCost.Float()),
			})
		}
		bids = append(bids, &v1alpha1.ClientBid{
			ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace, Name: SimulatedName(job, i)},
			Spec:       v1alpha1.BidSpec{JobRef: v1alpha1.JobReference{Name: job.Name}, Data: spec.Data, Terms: terms, Unsealed: true},
		})
	}
	return bids
}
