package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/controllers/child"
	"github.com/fedauction/fedauction/controllers/receipt"
	"github.com/fedauction/fedauction/internal/report"
	"github.com/fedauction/fedauction/test/harness"
)

// columnBuyer is a vertical job on the sample's tables, with each lab in a namespace of its own.
type columnBuyer struct {
	*v1alpha1.FederatedJob
	invited map[string]string
}

func verticalClaim(t *testing.T, namespace, table string) {
	text, err := os.ReadFile(harness.Path("config/samples/vertical/data/" + table + ".csv"))
	harness.Must(t, err)
	cluster.Claim(t, namespace, "records", map[string][]byte{"table.csv": text})
}

func newColumnBuyer(t *testing.T, spec string) columnBuyer {
	owner := cluster.Namespace(t, "owner", nil)
	verticalClaim(t, owner, "owner")
	job := harness.Job(t, owner, "columns", `{seed: 1, budget: 1200, model: {architecture: Logistic}, training: {rounds: 30, learningRate: 0.15},
		vertical: {data: {claimName: records, path: table.csv, id: id, label: diagnosis}},
		auction: {mechanism: FirstScore, maxPayment: 600, bidderNamespaces: {matchLabels: {labs: `+owner+`}},
		  score: {form: Linear, attributes: [{name: features, min: 5, max: 15}]}}}`, spec)
	cluster.Add(t, job)
	return columnBuyer{job, map[string]string{"labs": owner}}
}

func (b columnBuyer) lab(t *testing.T, table string, cost, features int) *v1alpha1.ClientBid {
	namespace := cluster.Namespace(t, table, b.invited)
	verticalClaim(t, namespace, table)
	return cluster.Seal(t, b.FederatedJob, harness.Bid(t, b.FederatedJob, namespace, table,
		fmt.Sprintf(`{data: {claimName: records, path: table.csv}, terms: {cost: %d, attributes: {features: %d}}}`, cost, features)))
}

func (b columnBuyer) report(t *testing.T) (whole report.Report) {
	text, err := os.ReadFile(filepath.Join(cluster.ClaimDir(b.Namespace, child.AggregatorName(b.FederatedJob)), report.ReportFile))
	harness.Must(t, err)
	harness.Must(t, json.Unmarshal(text, &whole))
	return whole
}

func TestVerticalPartyWithTooFewColumnsIsReplacedUnpaid(t *testing.T) {
	t.Parallel()
	job := newColumnBuyer(t, `{auction: {expectedBids: 2}}`)
	boaster, honest := job.lab(t, "lab-2", 100, 15), job.lab(t, "lab-3", 300, 15)
	cluster.Add(t, boaster, honest)

	cluster.AwaitState(t, job.FederatedJob, v1alpha1.JobSucceeded, "paid 300 of")
	cluster.AwaitState(t, boaster, v1alpha1.BidDropped, "bid 15 columns but brings 5")
	cluster.AwaitState(t, honest, v1alpha1.BidCompleted, "delivered 30 rounds and earned 300")
	if paid := boaster.Status.Ledger.Paid; paid != 0 {
		t.Errorf("the dropped party was paid %g", paid)
	}
	if m := job.Status.Metrics; m.BaselineAccuracy < 0.8 || m.Accuracy <= m.BaselineAccuracy {
		t.Errorf("accuracy is %g jointly and %g alone", m.Accuracy, m.BaselineAccuracy)
	}
	var receipts corev1.ConfigMapList
	harness.Eventually(t, func() error {
		harness.Must(t, cluster.List(t.Context(), &receipts, client.InNamespace(honest.Namespace), client.MatchingLabels{v1alpha1.LabelComponent: child.Receipt}))
		if len(receipts.Items) != 1 {
			return fmt.Errorf("%d receipts", len(receipts.Items))
		}
		return nil
	})
	if text := receipts.Items[0].Data[receipt.Key]; strings.Contains(strings.ToLower(text), "epsilon") {
		t.Errorf("a vertical receipt claims an ε:\n%s", text)
	}
}

func TestVerticalChainAddsColumnsThroughRestarts(t *testing.T) {
	t.Parallel()
	job := newColumnBuyer(t, `{auction: {expectedBids: 2, everyRounds: 15, keepWinners: true}}`)
	first, second := job.lab(t, "lab-4", 200, 10), job.lab(t, "lab-5", 300, 5)
	cluster.Add(t, first, second)

	// Each role is stopped while a session is under way, as far as the log shows.
	for i, role := range []*harness.Control{cluster.Worker(first), cluster.Aggregator(job.FederatedJob)} {
		harness.Eventually(t, func() error {
			started := 0
			for _, line := range cluster.Log(job.Namespace) {
				started += strings.Count(line, "Starting a session")
			}
			if started <= i {
				return fmt.Errorf("%d sessions have started", started)
			}
			return nil
		})
		role.Kill()
	}
	cluster.AwaitState(t, job.FederatedJob, v1alpha1.JobSucceeded, "paid 350 of")
	whole := job.report(t)
	if len(whole.Rounds) != 30 || whole.Rounds[14].Participants != 1 || whole.Rounds[15].Participants != 2 {
		t.Fatalf("the rounds are %+v", whole.Rounds)
	}
	// Starting afresh would put the loss back near the first round's.
	if before, after := whole.Rounds[14].Loss, whole.Rounds[15].Loss; after > before+0.02 {
		t.Errorf("the loss rose from %g to %g when the second party joined", before, after)
	}
}
