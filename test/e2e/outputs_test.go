//go:build e2e

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/fedauction/fedauction/internal/report"
)

// outputs are what a job leaves, wherever it ran.
type outputs struct {
	report.Report
	model string
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

// produce runs a command that takes --out.
func (u user) produce(t *testing.T, stdin string, args ...string) outputs {
	t.Helper()
	dir := t.TempDir()
	u.run(t, stdin, fedauction, append(args, "--out", dir)...)
	result := outputs{model: readFile(t, filepath.Join(dir, report.ModelFile))}
	must(t, json.Unmarshal([]byte(readFile(t, filepath.Join(dir, report.ReportFile))), &result.Report))
	return result
}

func (j job) download(t *testing.T) outputs {
	t.Helper()
	return j.owner.produce(t, "", "download", j.name)
}

// runLocally runs manifests on this machine, as if they were in the job's namespace.
func (j job) runLocally(t *testing.T, manifest string, flags ...string) outputs {
	t.Helper()
	return j.owner.produce(t, manifest, append([]string{"run", "-f", "-", "--namespace", j.owner.namespace}, flags...)...)
}

func (o outputs) client(t *testing.T, name string) report.Client {
	t.Helper()
	i := slices.IndexFunc(o.Clients, func(c report.Client) bool { return c.Client == name })
	if i < 0 {
		t.Fatalf("the report has no client %s: %+v", name, o.Clients)
	}
	return o.Clients[i]
}

// winners names the winners of one auction, sorted.
func winners(auction report.Auction) []string {
	var names []string
	for _, winner := range auction.Winners {
		names = append(names, winner.Client)
	}
	slices.Sort(names)
	return names
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// checkSame compares two runs of a simulation.
func checkSame(t *testing.T, got, want outputs) {
	t.Helper()
	equal(t, "auctions", got.Auctions, want.Auctions)
	equal(t, "clients", got.Clients, want.Clients)
	equal(t, "paid", got.Paid, want.Paid)
	if got.model != want.model {
		t.Errorf("the models differ: accuracy %g, want %g", got.Final.Accuracy, want.Final.Accuracy)
	}
}
