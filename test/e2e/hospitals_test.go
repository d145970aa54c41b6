//go:build e2e

package e2e

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fedauction/fedauction/api/v1alpha1"
)

const hospitalData = samples + "hospitals/data/"

var (
	hospitalNames   = []string{"north", "south", "east", "west"}
	hospitalWinners = []string{"east", "north", "south"}
)

// consortium is config/samples/hospitals in namespaces of its own, with each party's data on a volume.
type consortium struct {
	job
	manifest string
	// hospitals and bids go by the hospital's name. So do volumes, with "test" for the job's.
	hospitals map[string]user
	bids      map[string]string
	volumes   map[string]shell
}

func newConsortium(t *testing.T) consortium {
	t.Helper()
	unique := suffix()
	read := func(file string) string {
		return regexp.MustCompile(`(namespace|consortium): \w+`).ReplaceAllString(readFile(t, samples+"hospitals/"+file), "${0}"+unique)
	}
	c := consortium{
		job: job{newTenant(t, "lab"+unique, "", jobOwner), "tumours"}, manifest: read("job.yaml"),
		hospitals: map[string]user{}, bids: map[string]string{}, volumes: map[string]shell{},
	}
	c.volumes["test"] = newVolume(t, c.owner.namespace)
	for i, bid := range strings.Split(read("bids.yaml"), "---\n") {
		name := hospitalNames[i]
		c.hospitals[name], c.bids[name] = newTenant(t, name+unique, "oncology"+unique, bidder), bid
		c.volumes[name] = newVolume(t, name+unique)
	}
	for name, volume := range c.volumes {
		volume.put(t, hospitalData+name+".csv")
	}
	return c
}

// start posts the job, and has each hospital bid.
func (c consortium) start(t *testing.T) {
	t.Helper()
	c.owner.apply(t, c.manifest)
	for name, hospital := range c.hospitals {
		hospital.bid(t, c.bids[name])
	}
}

// edit replaces text that a manifest must hold.
func edit(t *testing.T, manifest, old, replacement string) string {
	t.Helper()
	if !strings.Contains(manifest, old) {
		t.Fatalf("no %q in:\n%s", old, manifest)
	}
	return strings.Replace(manifest, old, replacement, 1)
}

// workerClaim names the volume with the ledger of a bid's worker.
func (u user) workerClaim(t *testing.T, bid string) string {
	t.Helper()
	var claims corev1.PersistentVolumeClaimList
	must(t, cluster.List(t.Context(), &claims, client.InNamespace(u.namespace), client.MatchingLabels{v1alpha1.LabelBid: bid}))
	if len(claims.Items) != 1 {
		t.Fatalf("bid %s has %d claims in %s, want 1", bid, len(claims.Items), u.namespace)
	}
	return claims.Items[0].Name
}

func TestHospitals(t *testing.T) {
	t.Parallel()
	c := newConsortium(t)
	modes := map[string]string{}
	for name, volume := range c.volumes {
		modes[name] = volume.modes(t)
	}
	if _, err := c.hospitals["north"].try(t.Context(), c.bids["north"], "kubectl", "apply", "-f", "-"); err == nil || !strings.Contains(err.Error(), "fedauction seal") {
		t.Errorf("applying clear terms: got %v, want a refusal that names 'fedauction seal'", err)
	}
	c.start(t)
	c.awaitReady(t)

	result := c.download(t)
	if result.Final.Accuracy < 0.9 {
		t.Errorf("accuracy is %g, want at least 0.9", result.Final.Accuracy)
	}
	local := c.runLocally(t, strings.Join(append(slices.Collect(maps.Values(c.bids)), c.manifest), "---\n"), "--volume", "records="+hospitalData)
	equal(t, "winners", winners(result.Auctions[0]), hospitalWinners)
	equal(t, "contracts", result.Auctions[0].Winners, local.Auctions[0].Winners)
	equal(t, "paid", result.Paid, local.Paid)

	// Each hospital's file is on its own volume and no other, so a worker that delivered had that volume.
	for _, name := range hospitalWinners {
		hospital := c.hospitals[name]
		ledger := hospital.awaitBid(t, name, v1alpha1.BidCompleted).Ledger
		equal(t, name+"'s rounds", ledger.RoundsDelivered, 20)
		equal(t, name+"'s pay", ledger.Paid, result.client(t, name).Paid.Float())
		if pods := hospital.kubectl(t, "get", "events", "--field-selector", "reason=Scheduled"); !strings.Contains(pods, "pod/"+hospital.workerClaim(t, name)) {
			t.Errorf("no worker was scheduled in %s:\n%s", hospital.namespace, pods)
		}
	}
	c.hospitals["west"].awaitBid(t, "west", v1alpha1.BidLost)
	for name, volume := range c.volumes {
		equal(t, name+"'s file modes", volume.modes(t), modes[name])
	}

	// Both would be allowed by the role alone.
	for _, args := range [][]string{{"exec", "records", "--", "true"}, {"delete", "pod", "records"}} {
		if _, err := c.owner.try(t.Context(), "", "kubectl", args...); err == nil || !strings.Contains(err.Error(), "a job owner may") {
			t.Errorf("kubectl %v as the job's owner: got %v, want the policy's refusal", args, err)
		}
	}

	c.owner.kubectl(t, "delete", c.String())
	c.awaitNoPods(t)
	if c.download(t).model != result.model {
		t.Error("the retained volume gave another model")
	}
}
