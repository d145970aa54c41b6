package integration

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fedauction/fedauction/api/v1alpha1"
)

func TestScoreAuctionsPay(t *testing.T) {
	t.Parallel()
	// A rank value is 2 × samples / 400 − cost / 500, so each of north's 30 samples more than south's is worth 2.5.
	for mechanism, want := range map[string]float64{"FirstScore": 200, "SecondScore": 220.230029 + 30*2.5} {
		t.Run(mechanism, func(t *testing.T) {
			t.Parallel()
			s := post(t, 2, `auction: {mechanism: `+mechanism+`, score: {form: Linear, attributes: [{name: samples, weight: 2, min: 0, max: 400}]}}`)
			north, south := s.hospital("north", `terms: {cost: 200}`), s.hospital("south")
			s.enter(north, south)
			s.succeeds(north)
			s.await(south, v1alpha1.BidLost)
			if !sameMoney(north.Status.Ledger.Paid, want) {
				t.Errorf("north was paid %v, want %v", north.Status.Ledger.Paid, want)
			}
		})
	}
}

func TestSecretWeightsDecideAndStaySecret(t *testing.T) {
	t.Parallel()
	s := post(t, 2, `auction: {mechanism: FirstScore, score: {form: Linear, weightsSecretName: weights,
  attributes: [{name: samples, min: 0, max: 400}, {name: quality, min: 0, max: 1}]}}`)
	s.await(s.job, v1alpha1.StateBlocked, "weightsSecretName")
	cluster.Add(t, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.job.Namespace, Name: "weights"},
		StringData: map[string]string{"samples": "0.1371", "quality": "7.9153"},
	})
	// With equal weights north would win.
	north, east := s.hospital("north", `terms: {cost: 150, attributes: {quality: 0.5}}`), s.hospital("east", `terms: {attributes: {quality: 0.6}}`)
	holdBefore(1, east)
	s.enter(north, east)
	round := s.awaitWinners(1, "east")
	s.awaitHeld(east, 1)
	seen := cluster.Invitation(t, s.job, north.Namespace).Text() + asJSON(t, round)
	for _, secret := range children[*corev1.Secret](s.job) {
		if secret.Namespace == east.Namespace {
			seen += string(secret.Data["config.json"])
		}
	}
	if strings.Contains(seen, "0.1371,") || strings.Contains(seen, "7.9153") {
		t.Errorf("a weight is in what bidders get: %s", seen)
	}
	release(east)
	s.succeeds(east)
}

func TestLateBidsJoinAndWithdrawnOnesLeave(t *testing.T) {
	t.Parallel()
	for name, spec := range map[string]string{"Threshold": `{}`, "FirstScore": twoBest} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := post(t, 2, spec, `auction: {everyRounds: 2}`)
			south, east, north := s.hospital("south"), s.hospital("east"), s.hospital("north")
			s.trainUntil(1, south, east)
			s.enter(north)
			s.await(north, v1alpha1.BidEntered, "next auction")

			holdBefore(4, north, south, east)
			s.awaitRound(3)
			if name == "Threshold" {
				s.awaitWinners(2, "east", "north", "south")
			} else {
				s.awaitWinners(2, "north", "south")
				s.await(east, v1alpha1.BidEntered, "Outbid")
			}
			s.remove(south)
			s.awaitTroubled(south, "Withdrawn")
			release(north, east)
			if from := s.awaitWinners(3, "east", "north").Status.FromRound; from != 5 {
				t.Errorf("the last auction holds from round %d, want 5", from)
			}
			s.succeeds()
			s.wantBooks(map[*v1alpha1.ClientBid]int{north: 4, south: 3, east: map[string]int{"Threshold": 6, "FirstScore": 4}[name]})
		})
	}
}

func TestKeptWinnersKeepTheirContracts(t *testing.T) {
	t.Parallel()
	s := post(t, 1, twoBest, `auction: {maxWinners: 1, everyRounds: 2, keepWinners: true}`)
	east, north := s.hospital("east"), s.hospital("north")
	s.trainUntil(1, east)
	s.enter(north)
	s.await(north, v1alpha1.BidEntered, "next auction")
	release(east)
	s.awaitWinners(2, "north")
	s.awaitWinners(3)
	s.succeeds(east)
	s.wantBooks(map[*v1alpha1.ClientBid]int{east: 6, north: 4})
}

// wantBooks checks the receipts of all of a job's clients against the rounds that each delivered,
// its agreed ε, and the job's pay and budget.
func (s *study) wantBooks(delivered map[*v1alpha1.ClientBid]int) {
	s.Helper()
	paid := 0.0
	for bid, want := range delivered {
		got := s.receipt(bid)
		if got.RoundsDelivered != want || got.EpsilonSpent > got.Contract.AgreedEpsilon || (got.Paid > 0) != (want > 0) {
			s.Errorf("%s should have delivered %d rounds within its ε: %+v", bid.Name, want, got)
		}
		paid += got.Paid.Float()
	}
	if !sameMoney(paid, *s.job.Status.Paid) || paid > float64(s.job.Spec.Budget) {
		s.Errorf("the receipts come to %v, and the job shows %v of %v", paid, *s.job.Status.Paid, s.job.Spec.Budget)
	}
}
