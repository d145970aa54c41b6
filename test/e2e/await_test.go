//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fedauction/fedauction/api/v1alpha1"
)

// patience is far more than any step needs, even on a loaded machine.
const patience = 5 * time.Minute

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func eventually(t *testing.T, what string, check func() error) {
	t.Helper()
	for start := time.Now(); ; time.Sleep(250 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Since(start) > patience {
			t.Fatalf("waiting for %s: %v", what, err)
		}
	}
}

func component(name string) client.MatchingLabels {
	return client.MatchingLabels{v1alpha1.LabelComponent: name}
}

// job is a FederatedJob with its owner.
type job struct {
	owner user
	name  string
}

func (j job) String() string { return "fjob/" + j.name }

// await waits for a status, and gives up at once if the job fails.
func (j job) await(t *testing.T, what string, holds func(v1alpha1.JobStatus) bool) v1alpha1.JobStatus {
	t.Helper()
	var found v1alpha1.FederatedJob
	eventually(t, fmt.Sprint(j, " ", what), func() error {
		found = v1alpha1.FederatedJob{}
		must(t, cluster.Get(t.Context(), client.ObjectKey{Namespace: j.owner.namespace, Name: j.name}, &found))
		err := unless(holds(found.Status), "it is %s; troubled: %v", describe(found.Status.Summary), found.Status.Troubled)
		if err != nil && (found.Status.State == v1alpha1.JobFailed || found.Status.State == v1alpha1.JobSucceeded) {
			t.Fatalf("waiting for %s %s: %v", j, what, err)
		}
		return err
	})
	return found.Status
}

func (j job) awaitReady(t *testing.T) v1alpha1.JobStatus {
	t.Helper()
	return j.await(t, "to be Ready", func(s v1alpha1.JobStatus) bool {
		return meta.IsStatusConditionTrue(s.Conditions, v1alpha1.ConditionReady)
	})
}

// awaitRoundAfter returns the first round that status shows past the given one, while the job trains.
func (j job) awaitRoundAfter(t *testing.T, round int32) int32 {
	t.Helper()
	return *j.await(t, fmt.Sprint("to be training past round ", round), func(s v1alpha1.JobStatus) bool {
		return s.State == v1alpha1.JobTraining && ptr.Deref(s.Round, 0) > round
	}).Round
}

// awaitTroubled waits until status names a client with a cause.
func (j job) awaitTroubled(t *testing.T, client, cause string) {
	t.Helper()
	j.await(t, "to name "+client+" as "+cause, func(s v1alpha1.JobStatus) bool {
		return slices.ContainsFunc(s.Troubled, func(c v1alpha1.TroubledClient) bool { return c.Client == client && c.Cause == cause })
	})
}

// pods lists the job's pods, in every namespace.
func (j job) pods(t *testing.T) []corev1.Pod {
	t.Helper()
	var list corev1.PodList
	must(t, cluster.List(t.Context(), &list, j.children()))
	return list.Items
}

func (j job) children() client.MatchingLabels {
	return client.MatchingLabels{v1alpha1.LabelJob: j.name, v1alpha1.LabelJobNamespace: j.owner.namespace}
}

func (j job) awaitNoPods(t *testing.T) {
	t.Helper()
	eventually(t, fmt.Sprint(j, " to free its pods"), func() error {
		left := len(j.pods(t))
		return unless(left == 0, "%d are left", left)
	})
}

func (u user) awaitBid(t *testing.T, name string, state v1alpha1.State) v1alpha1.BidStatus {
	t.Helper()
	var bid v1alpha1.ClientBid
	eventually(t, fmt.Sprint("bid ", name, " to be ", state), func() error {
		bid = v1alpha1.ClientBid{}
		must(t, cluster.Get(t.Context(), client.ObjectKey{Namespace: u.namespace, Name: name}, &bid))
		return unless(bid.Status.State == state, "it is %s", describe(bid.Status.Summary))
	})
	return bid.Status
}

func describe(status v1alpha1.Summary) string {
	if ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); ready != nil {
		return fmt.Sprintf("%s (%s: %s)", status.State, ready.Reason, ready.Message)
	}
	return "without a status"
}
