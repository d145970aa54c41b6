//go:build e2e

package e2e

import (
	"context"
	"testing"

	"github.com/fedauction/fedauction/api/v1alpha1"
)

// It runs alone, since it closes the node to everyone.
func TestDrain(t *testing.T) {
	drained := job{newTenant(t, "drain"+suffix(), "", jobOwner), "digits"}
	manifest := edit(t, edit(t, readFile(t, samples+"digits.yaml"), "rounds: 20", "rounds: 1000"), "clients: 10", "clients: 10\n    maxPods: 2")
	drained.owner.apply(t, manifest)
	drained.awaitRoundAfter(t, 0)

	node := drained.pods(t)[0].Spec.NodeName
	t.Cleanup(func() { _, _ = admin.try(context.Background(), "", "kubectl", "uncordon", node) })
	admin.kubectl(t, "drain", node, "--force", "--pod-selector", v1alpha1.LabelJobNamespace+"="+drained.owner.namespace)
	stopped := drained.await(t, "to wait for its pods", func(s v1alpha1.JobStatus) bool { return s.Conditions[0].Reason == "WaitingForPods" })
	t.Logf("drained at round %d", *stopped.Round)
	admin.kubectl(t, "uncordon", node)

	drained.awaitReady(t)
	checkSame(t, drained.download(t), drained.runLocally(t, manifest))
}
