//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/fedauction/fedauction/api/v1alpha1"
)

func TestVertical(t *testing.T) {
	t.Parallel()
	const data = samples + "vertical/data/"
	sample := job{newTenant(t, "vertical"+suffix(), "", jobOwner), "vertical"}
	volume := newVolume(t, sample.owner.namespace)
	volume.put(t, data+"owner.csv")
	volume.put(t, data+"lab-3.csv")
	// The sample keeps the job and its bids in one namespace, which takes more than an owner's role.
	manifest := readFile(t, samples+"vertical/job.yaml")
	admin.run(t, manifest, "kubectl", "apply", "-f", "-", "--namespace", sample.owner.namespace)
	status := sample.awaitReady(t)

	result, local := sample.download(t), sample.runLocally(t, manifest, "--volume", "records="+data)
	equal(t, "winners", winners(result.Auctions[0]), []string{"lab-3"})
	equal(t, "paid", result.Paid.Float(), 300)
	equal(t, "final", result.Final, local.Final)
	if result.Final.Accuracy <= result.Baseline.Accuracy || status.Metrics.Accuracy <= status.Metrics.BaselineAccuracy {
		t.Errorf("accuracy is %g jointly and %g alone; status has %+v", result.Final.Accuracy, result.Baseline.Accuracy, status.Metrics)
	}
	if result.model != local.model {
		t.Error("the model differs from the local run's")
	}
	equal(t, "lab-3's pay", sample.owner.awaitBid(t, "lab-3", v1alpha1.BidCompleted).Ledger.Paid, 300)
	if scheduled := sample.owner.kubectl(t, "get", "events", "--field-selector", "reason=Scheduled"); !strings.Contains(scheduled, "pod/worker-lab-3-") {
		t.Errorf("lab-3 had no pod of its own:\n%s", scheduled)
	}
}
