package integration

import (
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/test/harness"
)

func TestTroubledClientsAreNamedAndComeBack(t *testing.T) {
	t.Parallel()
	s := post(t, 5, `budget: 2500`)
	faults := map[*v1alpha1.ClientBid]harness.Fault{}
	var all []*v1alpha1.ClientBid
	for _, fault := range []harness.Fault{harness.Unschedulable, harness.ImagePull, harness.OutOfMemory, harness.Crashing} {
		bid := s.hospital("east")
		cluster.Worker(bid).Break(fault)
		faults[bid], all = fault, append(all, bid)
	}
	lacking := s.hospital("east", `data: {claimName: `+harness.FaultDetail+`}`)
	all = append(all, lacking)
	holdBefore(3, all...)
	s.enter(all...)

	for bid, fault := range faults {
		s.awaitTroubled(bid, string(fault))
		s.await(bid, v1alpha1.BidTraining, string(fault), map[bool]string{true: "limits.memory", false: harness.FaultDetail}[fault == harness.OutOfMemory])
	}
	s.awaitTroubled(lacking, "VolumeMissing")
	s.await(lacking, v1alpha1.BidTraining, "VolumeMissing", harness.FaultDetail)
	s.await(s.job, v1alpha1.JobTraining, "Confirming", lacking.Namespace+"/east (VolumeMissing)")
	if text := asJSON(t, s.job.Status); strings.Contains(text, harness.FaultDetail) {
		t.Errorf("the job's status has details from the bidders' namespaces: %s", text)
	}

	cluster.Claim(t, lacking.Namespace, harness.FaultDetail, records(t, "east"))
	for bid := range faults {
		cluster.Worker(bid).Mend()
	}
	s.awaitRound(2)
	cluster.Worker(all[0]).Break(harness.OutOfMemory)
	s.awaitTroubled(all[0], "OutOfMemory")
	cluster.Aggregator(s.job).Break(harness.Unschedulable)
	s.await(s.job, v1alpha1.JobTraining, "WaitingForPods", "cannot be scheduled")
	cluster.Aggregator(s.job).Mend()
	cluster.Worker(all[0]).Mend()
	release(all...)
	if s.succeeds(all...); s.job.Status.Troubled != nil {
		t.Errorf("the job still names %+v", s.job.Status.Troubled)
	}
}

func TestSlowClientIsPaidForWhatItDelivers(t *testing.T) {
	t.Parallel()
	s := post(t, 2, `training: {roundTimeout: 1s}`)
	north, south := s.hospital("north"), s.hospital("south")
	holdBefore(4, north)
	holdBefore(1, south)
	s.enterTogether([]*v1alpha1.ClientBid{north, south})
	s.awaitRound(3)
	s.awaitTroubled(south, "Slow")
	s.await(south, v1alpha1.BidTraining, "Slow", "unpaid")
	s.await(s.job, v1alpha1.JobTraining, "BelowQuorum", "round 4 of 6")

	release(south)
	s.succeeds()
	s.wantBooks(map[*v1alpha1.ClientBid]int{north: 3, south: 3})
	for _, bid := range []*v1alpha1.ClientBid{north, south} {
		if s.await(bid, v1alpha1.BidCompleted); !sameMoney(bid.Status.Ledger.Paid, bid.Status.Contract.Payment/2) {
			t.Errorf("%s earned %v of %v for half of the rounds", bid.Name, bid.Status.Ledger.Paid, bid.Status.Contract.Payment)
		}
	}
}

func TestBelowQuorumTheJobFailsWithTheReason(t *testing.T) {
	t.Parallel()
	s := post(t, 2, `training: {quorum: 1, roundTimeout: 1s, quorumTimeout: 25s}`)
	north, south := s.hospital("north"), s.hospital("south")
	holdBefore(3, south)
	s.enterTogether([]*v1alpha1.ClientBid{north, south})
	s.await(s.job, v1alpha1.JobFailed, "NoQuorum", "round 3 had 1 of the 2", south.Namespace+"/south")
	wantKstatus(t, kstatus.FailedStatus, s.job)
	s.await(north, v1alpha1.BidEnded, "JobFailed", "delivered 2 rounds")
	s.wantBooks(map[*v1alpha1.ClientBid]int{north: 2, south: 2})
	if steps := s.receipt(north).Steps; steps != 3*2 {
		t.Errorf("north released 3 rounds of 2 steps, the last unpaid, and its receipt counts %d steps", steps)
	}
	s.awaitNoPods()
}

func TestAFailedJobKeepsTheCauseAndTakesBackItsInvitations(t *testing.T) {
	t.Parallel()
	s := post(t, 1, `training: {roundTimeout: 1s, quorumTimeout: 25s}`)
	north := s.hospital("north")
	s.trainUntil(1, north)
	cluster.Worker(north).Break(harness.OutOfMemory)
	s.await(s.job, v1alpha1.JobFailed, "NoQuorum")
	s.awaitNoPods()
	harness.Eventually(t, func() error {
		for _, object := range children[*corev1.ConfigMap](s.job) {
			if object.Labels[v1alpha1.LabelComponent] == "invitation" {
				return errors.New("an invitation is left in " + object.Namespace)
			}
		}
		return nil
	})
	s.awaitTroubled(north, "OutOfMemory")
}

func TestUnfitWinnerIsReplaced(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ spec, cause, private string }{
		"misfit":    {`data: {label: ` + harness.FaultDetail + `}`, "does not fit the schema", harness.FaultDetail},
		"far short": {`terms: {samples: 400}`, "far short", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := post(t, 3, twoBest)
			north, south, east := s.hospital("north", c.spec), s.hospital("south"), s.hospital("east")
			s.enter(north, south, east)
			s.awaitWinners(1, "north", "south")
			round := s.awaitWinners(2, "east", "south")
			s.succeeds(south, east)
			s.await(north, v1alpha1.BidDropped, c.cause, c.private)
			s.awaitTroubled(north, "Dropped")
			s.wantBooks(map[*v1alpha1.ClientBid]int{north: 0, south: rounds, east: rounds})
			if spent := north.Status.Ledger.EpsilonSpent; (spent > 0) != (name == "far short") {
				t.Errorf("north spent ε = %v; only a row count costs any", spent)
			}
			if text := asJSON(t, []any{s.job, round, readReport(t, s.volume())}); strings.Contains(text, harness.FaultDetail) {
				t.Errorf("the buyer sees why the data does not fit: %s", text)
			}
		})
	}
}

func TestWinnerThatNeverStartsIsReplaced(t *testing.T) {
	t.Parallel()
	s := post(t, 3, twoBest, `training: {quorum: 1, roundTimeout: 1s}`)
	north, south, east := s.hospital("north"), s.hospital("south"), s.hospital("east")
	cluster.Worker(north).Break(harness.ImagePull)
	// An impostor that is slow to go holds the second auction back, so that east's deadline can be
	// kept from starting before its worker has.
	impostor := s.auction(2)
	impostor.Spec.JobName, impostor.Finalizers = "another", []string{"example.com/hold"}
	cluster.Add(t, impostor)
	s.enterTogether([]*v1alpha1.ClientBid{south}, north, east)
	s.await(s.job, v1alpha1.JobTraining, "Auctioning", impostor.Name)
	cluster.Aggregator(s.job).Cut()
	cluster.Edit(t, impostor, `metadata: {finalizers: null}`)
	s.await(east, v1alpha1.BidTraining, "delivered 0")
	cluster.Aggregator(s.job).Reconnect()

	s.succeeds(south, east)
	s.await(north, v1alpha1.BidDropped, "did not start in time", "cannot pull its image")
}

func TestSuspendFreesThePodsAndResumes(t *testing.T) {
	t.Parallel()
	s := post(t, 1)
	north := cluster.Seal(t, s.job, s.hospital("north"))
	cluster.Edit(t, s.job, `spec: {suspend: true}`)
	s.await(s.job, v1alpha1.JobSuspended)
	s.awaitNoPods()
	cluster.Add(t, north)
	s.await(north, v1alpha1.BidEntered)
	s.await(s.auction(1), v1alpha1.RoundOpen, "bids entered: 1")

	holdBefore(3, north)
	cluster.Edit(t, s.job, `spec: {suspend: false}`)
	s.awaitHeld(north, 3)
	cluster.Edit(t, s.job, `spec: {suspend: true}`)
	s.await(s.job, v1alpha1.JobSuspended)
	s.await(north, v1alpha1.BidWaiting, "JobSuspended")
	s.awaitNoPods()
	awaitOnly[*corev1.Service](s)
	if got := readReport(t, s.volume()); got.Outcome != "Suspended" || len(got.Rounds) != 2 || *s.job.Status.Round != 2 {
		t.Errorf("after 2 rounds the report is %s at round %d, and the job at %d", got.Outcome, len(got.Rounds), *s.job.Status.Round)
	}
	cluster.Await(t, north, "showing 2 rounds", func() bool { return north.Status.Ledger.RoundsDelivered == 2 })

	release(north)
	cluster.Edit(t, s.job, `spec: {suspend: false}`)
	s.succeeds(north)
}

func TestDeletedSecretsAndServicesComeBack(t *testing.T) {
	t.Parallel()
	s := post(t, 1)
	north := s.hospital("north")
	s.trainUntil(2, north)
	for _, secret := range children[*corev1.Secret](s.job) {
		if secret.Namespace != harness.OperatorNamespace {
			s.remove(secret.DeepCopy())
		}
	}
	s.remove(children[*corev1.Service](s.job)[0].DeepCopy())
	cluster.Aggregator(s.job).Kill()
	cluster.Worker(north).Kill()
	release(north)
	s.succeeds(north)
}
