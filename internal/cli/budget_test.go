package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fedauction/fedauction/internal/manifest"
	"github.com/fedauction/fedauction/internal/market"
	"github.com/fedauction/fedauction/internal/tender"
	"github.com/fedauction/fedauction/workers/protocol"
)

const budgetSample = "../../config/samples/privacy-budget.yaml"

// onBudgetSample runs a command on the sample, after replacing some of its text, and requires that
// what it prints or fails with mentions something.
func onBudgetSample(t *testing.T, edits []string, mention string, args ...string) (output string) {
	t.Helper()
	text, err := os.ReadFile(budgetSample)
	if err != nil {
		t.Fatal(err)
	}
	var printed bytes.Buffer
	root := newRoot()
	root.SetArgs(append(args, "-n", "default", "-f", "-"))
	root.SetIn(strings.NewReader(strings.NewReplacer(edits...).Replace(string(text))))
	root.SetOut(&printed)
	root.SetErr(&printed)
	if err := root.ExecuteContext(t.Context()); err != nil {
		printed.WriteString("error: " + err.Error())
	}
	if !strings.Contains(printed.String(), mention) {
		t.Fatalf("%v with %q does not mention %q:\n%s", args, edits, mention, &printed)
	}
	return printed.String()
}

func TestLocalRunsShareAPrivacyBudget(t *testing.T) {
	const trained, refused = "Nothing was saved", "spec.privacyBudget: the budget has too little left"
	state, out := t.TempDir(), t.TempDir()
	t.Setenv("XDG_STATE_HOME", state)
	onBudgetSample(t, nil, "has spent ε = 0 and reserved 0; a new bid can state a maxEpsilon of up to 5.", "plan")
	if entries, err := os.ReadDir(state); len(entries) > 0 || err != nil {
		t.Fatalf("plan left %v, %v", entries, err)
	}

	onBudgetSample(t, nil, "report.json", "run", "--out", out)
	onBudgetSample(t, nil, "report.json", "run", "--out", out) // It is finished, and spends nothing more.
	onBudgetSample(t, nil, trained, "run")
	onBudgetSample(t, nil, refused, "run")
	onBudgetSample(t, nil, refused, "plan")
	onBudgetSample(t, []string{"screening", "another"}, refused, "run")
	onBudgetSample(t, []string{"maxEpsilon: 3", "maxEpsilon: 1", "epsilon: 3", "epsilon: 1"}, trained, "run")
	onBudgetSample(t, nil, trained, "run", "--budget-dir", t.TempDir())
	onBudgetSample(t, []string{"{name: records", "{name: typo"}, "no such PrivacyBudget", "run")
	onBudgetSample(t, []string{"maxEpsilon: 3", "maxEpsilon: 1"}, "spec.terms.epsilon: must be at most", "run")

	book := filepath.Join(state, "fedauction", "budgets", "default_records.json")
	if err := os.WriteFile(book, []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	onBudgetSample(t, nil, "error: "+book, "run")
}

func TestSealKeepsABidWithinItsCeiling(t *testing.T) {
	set, err := manifest.Load([]string{budgetSample}, nil, "default")
	if err != nil {
		t.Fatal(err)
	}
	key, err := market.GenerateKey(2048)
	if err != nil {
		t.Fatal(err)
	}
	opened, err := tender.Open(set.Jobs[0].FederatedJob, protocol.Survey{}, key.Public(), time.Now())
	if err != nil {
		t.Fatal(err)
	}
	invitation := filepath.Join(t.TempDir(), "invitation.json")
	if err := os.WriteFile(invitation, []byte(opened.Invitation.Text()), 0o600); err != nil {
		t.Fatal(err)
	}
	seal := []string{"seal", "--invitation", invitation}
	output := onBudgetSample(t, nil, "PrivacyBudget records is charged", seal...)
	if !strings.Contains(output, "left out: 2") || !strings.Contains(output, "maxEpsilon: 3") || strings.Contains(output, "kind: PrivacyBudget") {
		t.Errorf("seal must keep the reference and pass over the job and the budget:\n%s", output)
	}
	onBudgetSample(t, []string{"epsilon: 3", "epsilon: 3.5"}, "spec.terms.epsilon: must be at most spec.privacyBudget.maxEpsilon", seal...)
	onBudgetSample(t, []string{"cost: 300", "cost: 300\n    offers: [{epsilon: 4, extraCost: 1}]"}, "spec.terms.offers[0].epsilon: must be at most", seal...)
}
