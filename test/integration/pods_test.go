package integration

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/controllers/child"
	"github.com/fedauction/fedauction/test/harness"
)

// The API server itself holds every pod of these tests to the restricted level.
func TestPodsAreConfinedAndFollowTheirOwnSpec(t *testing.T) {
	t.Parallel()
	s := post(t, 1, `{storage: {size: 2Gi, storageClassName: fast}, pod: {nodeSelector: {site: lab}, runAsUser: 1000,
		labels: {team: lab, app.kubernetes.io/component: forged}, resources: {limits: {cpu: 1500m}}}}`)
	north := s.hospital("north", `{storage: {size: 64Mi}, pod: {runAsUser: 2000, supplementalGroups: [7], imagePullSecrets: [{name: registry}],
		tolerations: [{key: ward, operator: Exists}], resources: {limits: {memory: 32Mi}}}}`)
	s.trainUntil(1, north)
	awaitOnly[*corev1.Pod](s, "Pod aggregator", "Pod worker")

	for _, pod := range children[*corev1.Pod](s.job) {
		spec, container := pod.Spec, pod.Spec.Containers[0]
		want := func(holds bool, what string) {
			t.Helper()
			if !holds {
				t.Errorf("pod %s should have %s: %s", pod.Name, what, asJSON(t, pod))
			}
		}
		want(!*spec.AutomountServiceAccountToken && spec.ServiceAccountName == "", "no token")
		want(container.Image == harness.Image && *container.SecurityContext.ReadOnlyRootFilesystem, "the operator's image, read-only")
		want(!container.Resources.Requests.Cpu().IsZero() && !container.Resources.Requests.Memory().IsZero(), "requests")
		data := slices.IndexFunc(spec.Volumes, func(v corev1.Volume) bool {
			return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == "records"
		})
		want(spec.Volumes[data].PersistentVolumeClaim.ReadOnly && container.VolumeMounts[data].ReadOnly, "its data read-only, in both places")
		if pod.Namespace == north.Namespace {
			want(*spec.SecurityContext.RunAsUser == 2000 && slices.Equal(spec.SecurityContext.SupplementalGroups, []int64{7}), "the bid's user")
			want(spec.ImagePullSecrets[0].Name == "registry" && spec.Tolerations[0].Key == "ward", "the bid's pull secret and toleration")
			want(container.Resources.Requests.Memory().String() == "32Mi", "a request within its limit")
			want(spec.NodeSelector == nil && pod.Labels["team"] == "", "nothing of the job's spec.pod")
		} else {
			want(*spec.SecurityContext.RunAsUser == 1000 && spec.NodeSelector["site"] == "lab" && pod.Labels["team"] == "lab", "the job's spec.pod")
			want(slices.Contains(container.Env, corev1.EnvVar{Name: "GOMAXPROCS", Value: "2"}), "as many threads as its limit")
		}
	}
	awaitOnly[*corev1.PersistentVolumeClaim](s, "PersistentVolumeClaim aggregator", "PersistentVolumeClaim worker")
	for _, claim := range children[*corev1.PersistentVolumeClaim](s.job) {
		got := asJSON(t, []any{claim.Spec.Resources.Requests.Storage(), claim.Spec.StorageClassName, len(claim.OwnerReferences)})
		if want := map[string]string{s.job.Namespace: `["2Gi","fast",0]`, north.Namespace: `["64Mi",null,1]`}[claim.Namespace]; got != want {
			t.Errorf("claim %s has the size, class and owners %s, want %s", claim.Name, got, want)
		}
	}

	cluster.Edit(t, north, `spec: {pod: {labels: {"not a label": "x"}}}`)
	s.await(north, v1alpha1.StateBlocked, "InvalidSpec", "not a label")
	cluster.Edit(t, north, `spec: {pod: {labels: {"not a label": null, ward: seven}}}`)
	worker := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: north.Namespace, Name: child.Name(child.Worker, north.Name, north.UID, s.job.UID) + "-0",
	}}
	cluster.Await(t, worker, "relabelled", func() bool {
		return worker.Labels["ward"] == "seven"
	})
	release(north)
	s.succeeds(north)

	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: s.job.Namespace, Name: s.job.Status.ClaimName}}
	cluster.Edit(t, s.job, `spec: {storage: {retentionPolicy: Delete}}`)
	cluster.Await(t, claim, "the job's", func() bool { return metav1.IsControlledBy(claim, s.job) })
	s.remove(s.job, north)
	awaitOnly[*corev1.PersistentVolumeClaim](s)
}

func TestAwkwardNamesGetValidChildren(t *testing.T) {
	t.Parallel()
	s := draft(t, 1)
	s.job.Name = "2027.trial-with-a-name-that-is-as-long-as-a-job-s-can-be7"
	bid := s.unsealed("7.a-bid-whose-name-is-as-long-as-a-label-value-can-ever-be-here")
	cluster.Add(t, s.job, bid)
	s.succeeds(bid)
	s.receipt(bid)
}
