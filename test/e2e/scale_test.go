//go:build e2e && scale

package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/internal/tender"
)

// These tests take the whole cluster, one at a time, and log the figures in docs/performance.md.
// `make scale` runs them.

func largeSimulation(t *testing.T, name string, clients, pods int) string {
	return strings.NewReplacer("name: digits", "name: "+name, "budget: 1200", "budget: 100000",
		"clients: 10", fmt.Sprintf("clients: %d\n    maxPods: %d", clients, pods)).Replace(readFile(t, samples+"digits.yaml"))
}

func TestScaleSimulations(t *testing.T) {
	for _, size := range []struct{ clients, pods int }{{100, 100}, {1000, 10}} {
		large := job{newTenant(t, "scale"+suffix(), "", jobOwner), "large"}
		manifest, start := largeSimulation(t, large.name, size.clients, size.pods), time.Now()
		large.owner.apply(t, manifest)
		equal(t, "winners", int(*large.awaitReady(t).Winners), size.clients)
		t.Logf("%d clients in %d pods: Ready after %.0f s", size.clients, size.pods, time.Since(start).Seconds())
		large.awaitNoPods(t)
		checkSame(t, large.download(t), large.runLocally(t, manifest))
	}
}

func TestScaleAuctionBesideTwentyJobs(t *testing.T) {
	const bids, jobs = 5000, 20
	large := job{newTenant(t, "scale"+suffix(), "", jobOwner), "large"}
	// The budget buys three, so that the winners' pods fit on the node. Every bid is still decrypted.
	large.owner.apply(t, fmt.Sprintf(`{apiVersion: fedauction.dev/v1alpha1, kind: FederatedJob, metadata: {name: large}, spec: {budget: 35,
		auction: {maxPayment: 35, expectedBids: %d}, model: {architecture: Logistic}, evaluation: {data: {builtin: digits}}}}`, bids))
	start := time.Now()
	sealed := sealMany(t, large, bids)
	t.Logf("sealed %d bids in %.0f s", bids, time.Since(start).Seconds())
	create := func(bids []*v1alpha1.ClientBid) {
		var group errgroup.Group
		group.SetLimit(8)
		for _, bid := range bids {
			group.Go(func() error { return cluster.Create(t.Context(), bid) })
		}
		must(t, group.Wait())
	}
	start = time.Now()
	create(sealed[1:])
	large.owner.awaitBid(t, sealed[bids-1].Name, v1alpha1.BidEntered)
	t.Logf("entered them in %.0f s", time.Since(start).Seconds())

	others := newTenant(t, "others"+suffix(), "", jobOwner)
	var manifests []string
	for i := range jobs {
		manifests = append(manifests, largeSimulation(t, fmt.Sprint("small-", i), 10, 1))
	}
	start = time.Now()
	create(sealed[:1])
	others.apply(t, strings.Join(manifests, "---\n"))
	large.awaitReady(t)
	var ready []float64
	for i := range jobs {
		status := job{others, fmt.Sprint("small-", i)}.awaitReady(t)
		ready = append(ready, status.Conditions[0].LastTransitionTime.Sub(start).Seconds())
	}
	var round v1alpha1.AuctionRound
	must(t, cluster.Get(t.Context(), client.ObjectKey{Namespace: large.owner.namespace, Name: "large-1"}, &round))
	equal(t, "bids", round.Status.Bids, bids)
	encoded, err := json.Marshal(round)
	must(t, err)
	t.Logf("the auction cleared after %.0f s, in an object of %d bytes; %d jobs beside it were Ready after %.0f to %.0f s",
		round.Status.Conditions[0].LastTransitionTime.Sub(start).Seconds(), len(encoded), jobs, slices.Min(ready), slices.Max(ready))
	large.owner.awaitBid(t, sealed[bids-1].Name, v1alpha1.BidLost)

	peak := operatorPeak(t)
	t.Logf("the operator's peak memory is %.0f MiB", peak)
	if peak > 300 {
		t.Error("that is over 300 MiB")
	}
}

// sealMany returns bids as kubectl apply would store them.
func sealMany(t *testing.T, j job, count int) []*v1alpha1.ClientBid {
	var published corev1.ConfigMap
	name := client.ObjectKey{Namespace: j.owner.namespace, Name: tender.InvitationName(client.ObjectKey{Namespace: j.owner.namespace, Name: j.name})}
	eventually(t, "the invitation", func() error { return cluster.Get(t.Context(), name, &published) })
	var plain strings.Builder
	for i := range count {
		fmt.Fprintf(&plain, `---
{apiVersion: fedauction.dev/v1alpha1, kind: ClientBid, metadata: {name: bid-%04d}, spec: {jobRef: {name: %s}, data: {builtin: digits},
  terms: {cost: %.3f, epsilon: 4, samples: 1400}}}
`, i, j.name, 10+float64(i)/1000)
	}
	sealed := admin.run(t, plain.String(), fedauction, "seal", "-f", "-", "--namespace", j.owner.namespace)
	var bids []*v1alpha1.ClientBid
	for _, document := range strings.Split(sealed, "---\n")[1:] {
		bid := new(v1alpha1.ClientBid)
		must(t, yaml.Unmarshal([]byte(document), bid))
		metav1.SetMetaDataAnnotation(&bid.ObjectMeta, corev1.LastAppliedConfigAnnotation, document)
		bids = append(bids, bid)
	}
	return bids
}

// operatorPeak returns the most memory, in MiB, that the operator's container has used.
func operatorPeak(t *testing.T) float64 {
	var pods corev1.PodList
	must(t, cluster.List(t.Context(), &pods, client.InNamespace(operatorNamespace)))
	equal(t, "the operator's restarts", pods.Items[0].Status.ContainerStatuses[0].RestartCount, 0)
	for line := range strings.Lines(admin.kubectl(t, "get", "--raw", "/api/v1/nodes/"+pods.Items[0].Spec.NodeName+"/proxy/metrics/cadvisor")) {
		if strings.HasPrefix(line, "container_memory_max_usage_bytes") && strings.Contains(line, `pod="`+pods.Items[0].Name+`"`) && strings.Contains(line, `container=""`) && strings.Contains(line, `image=""`) {
			var bytes float64
			_, err := fmt.Sscan(line[strings.LastIndex(line, "}")+1:], &bytes)
			must(t, err)
			return bytes / (1 << 20)
		}
	}
	t.Fatal("the kubelet reports no peak for the operator")
	return 0
}
