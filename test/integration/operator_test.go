package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/controllers/keyring"
	"github.com/fedauction/fedauction/internal/report"
	"github.com/fedauction/fedauction/test/harness"
)

// The tests in this file disturb the shared operator, so none is parallel while it does.

func restart(t *testing.T) {
	t.Helper()
	harness.Must(t, cluster.Operator.Restart(0))
}

func keyVersion(t *testing.T) string {
	t.Helper()
	var secret corev1.Secret
	harness.Must(t, cluster.Get(t.Context(), types.NamespacedName{Namespace: harness.OperatorNamespace, Name: keyring.Secret}, &secret))
	return secret.ResourceVersion
}

func TestOperatorStopsAtEveryStage(t *testing.T) {
	t.Cleanup(func() { restart(t) })
	starting, bidding, cleared, training, finishing := draft(t, 1), post(t, 2), post(t, 1), post(t, 1), post(t, 1)
	stages := []*study{starting, bidding, cleared, training, finishing}
	bids := map[*study]*v1alpha1.ClientBid{}
	for _, s := range stages {
		bids[s] = s.unsealed("own")
	}
	cluster.Aggregator(starting.job).Break(harness.Creating)
	cluster.Add(t, starting.job)
	cluster.Invitation(t, cleared.job, cleared.job.Namespace)
	cluster.Aggregator(cleared.job).Cut()
	holdBefore(2, bids[training], bids[finishing])
	for _, s := range stages {
		cluster.Add(t, bids[s])
	}
	starting.await(starting.job, v1alpha1.JobStarting)
	bidding.await(bids[bidding], v1alpha1.BidEntered)
	contract := cleared.awaitWinners(1, "own").Status.Winners[0].Contract
	training.awaitRound(1)
	finishing.awaitRound(1)
	invitation, key := cluster.Invitation(t, bidding.job, bidding.job.Namespace).Text(), keyVersion(t)

	harness.Must(t, cluster.Operator.Stop())
	unseen := post(t, 1)
	second := bidding.unsealed("second")
	holdBefore(2, second)
	cluster.Add(t, second)
	wantKstatus(t, kstatus.InProgressStatus, unseen.job, second)
	cluster.Aggregator(starting.job).Mend()
	cluster.Aggregator(cleared.job).Reconnect()

	// Training goes on without the operator, through the loss of an aggregator and a worker.
	cluster.Aggregator(training.job).Kill()
	cluster.Worker(bids[training]).Kill()
	holdBefore(5, bids[training])
	release(bids[finishing])
	training.awaitHeld(bids[training], 5)
	harness.Eventually(t, func() error {
		_, err := os.Stat(filepath.Join(finishing.volume(), report.ReportFile))
		return err
	})

	restart(t)
	training.awaitRound(4)
	bidding.awaitRound(1)
	republished := cluster.Invitation(t, bidding.job, bidding.job.Namespace).Text()
	release(bids[training], second)
	for _, s := range stages {
		s.succeeds(bids[s])
	}
	bidding.succeeds(second)
	unseen.await(unseen.job, v1alpha1.JobBidding)
	if *bids[cleared].Status.Contract != contract || republished != invitation || keyVersion(t) != key {
		t.Error("the restart changed a contract, an invitation or the auction key")
	}
}

func TestTrainingGoesOnThroughAnAPIOutage(t *testing.T) {
	t.Cleanup(cluster.Operator.RestoreAPI)
	s := post(t, 1)
	own := s.unsealed("own")
	holdBefore(2, own)
	cluster.Add(t, own)
	s.awaitRound(1)

	cluster.Operator.CutAPI()
	release(own)
	harness.Eventually(t, func() error {
		if !slices.ContainsFunc(cluster.Log(s.job.Namespace), func(line string) bool { return strings.Contains(line, "-end: ") }) {
			return fmt.Errorf("the operator has not tried to record the job's end")
		}
		return nil
	})
	cluster.Operator.RestoreAPI()

	t.Parallel()
	s.succeeds(own)
	s.receipt(own)
}

func TestOneReplicaLeadsAndAnotherTakesOver(t *testing.T) {
	harness.Must(t, cluster.Operator.Stop())
	t.Cleanup(func() { restart(t) })
	var replicas []*harness.Operator
	for range 2 {
		replica, err := cluster.NewOperator()
		harness.Must(t, err)
		replica.Options.LeaderElect = true
		replica.Start()
		t.Cleanup(func() { harness.Must(t, replica.Stop()) })
		replicas = append(replicas, replica)
	}
	s := post(t, 1)
	own := s.unsealed("own")
	holdBefore(3, own)
	cluster.Add(t, own)
	s.awaitRound(2)

	working := slices.DeleteFunc(replicas, func(replica *harness.Operator) bool {
		return !slices.ContainsFunc(replica.Writes(), func(write harness.Write) bool { return strings.Contains(write.Path, s.job.Namespace) })
	})
	if len(working) != 1 {
		t.Fatalf("%d replicas work on the job", len(working))
	}
	harness.Must(t, working[0].Stop())
	release(own)
	s.succeeds(own)
}
