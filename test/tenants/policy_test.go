package tenants

import (
	"fmt"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/controllers/child"
	"github.com/fedauction/fedauction/controllers/keyring"
	"github.com/fedauction/fedauction/controllers/pods"
	"github.com/fedauction/fedauction/internal/tender"
	"github.com/fedauction/fedauction/test/harness"
)

// reader returns a pod like that of `fedauction download`, which test/e2e runs under the same role.
func reader(namespace, claim string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: named(namespace, "fedauction-reader-1"), Spec: pods.Restricted(pods.Image{Name: harness.Image}, v1alpha1.PodOptions{}, "reader")}
	pods.Mount(&pod.Spec, claim, pods.OwnDir, true)
	return pod
}

// flaw is a change to a good object, with what its refusal must say.
type flaw struct{ change, reason string }

// podFlaws are those of any pod, whose spec is at a path.
func podFlaws(spec string) []flaw {
	container := spec + "/containers/0"
	volume := func(source string) flaw {
		return flaw{set(spec+"/volumes/-", "{name: more, "+source+"}"), "may mount only"}
	}
	return []flaw{
		{set(spec+"/hostNetwork", "true"), "hostNetwork"},
		{set(spec+"/hostPID", "true"), "hostPID"},
		{set(spec+"/nodeName", "node"), "nodeName"},
		{set(spec+"/initContainers", "[{name: more, image: busybox}]"), "initContainers"},
		{set(spec+"/containers/-", "{name: more, image: busybox}"), "one container"},
		{set(spec+"/serviceAccountName", "builder"), "no service account"},
		{set(spec+"/automountServiceAccountToken", "true"), "no token"},
		{unset(spec + "/automountServiceAccountToken"), "no token"},
		{set(spec+"/securityContext/runAsUser", "0"), "restricted"},
		{set(spec+"/securityContext/seccompProfile", "{type: Unconfined}"), "restricted"},
		{set(container+"/securityContext/runAsUser", "0"), "runAsUser"},
		{set(container+"/securityContext/capabilities/add", "[SYS_ADMIN]"), "restricted"},
		{set(container+"/securityContext", "{privileged: true}"), "privileged"},
		{unset(container + "/securityContext"), "restricted"},
		{set(container+"/ports", "[{containerPort: 80, hostPort: 80}]"), "restricted"},
		{set(container+"/command", "[sh]"), "command"},
		{set(container+"/args", "[rotate-key]"), "runs fedauction's"},
		{set(container+"/lifecycle", "{postStart: {exec: {command: [sh]}}}"), "lifecycle"},
		{set(container+"/startupProbe", "{exec: {command: [sh]}}"), "probe"},
		{set(container+"/envFrom", "[{secretRef: {name: database}}]"), "envFrom"},
		{set(container+"/env", "[{name: POD_INDEX, valueFrom: {secretKeyRef: {name: database, key: password}}}]"), "environment"},
		volume("hostPath: {path: /tmp}"),
		volume("secret: {secretName: database}"),
		{set(spec+"/serviceAccountName", "default") + volume("projected: {sources: [{serviceAccountToken: {path: token}}]}").change, "may mount only"},
		volume("persistentVolumeClaim: {claimName: records}"),
	}
}

// checkFlaws checks that a user may create an object, and may not with any one of some flaws.
func checkFlaws(t *testing.T, user client.Client, object client.Object, base string, flaws ...flaw) {
	t.Helper()
	if err := user.Create(t.Context(), changed(t, object, base), client.DryRunAll); err != nil {
		t.Errorf("%T %s as it is: %v", object, object.GetName(), err)
	}
	for _, f := range flaws {
		checkRefused(t, object.GetName()+" with "+f.change, user.Create(t.Context(), changed(t, object, base+f.change), client.DryRunAll), f.reason)
	}
}

// openNamespace returns a namespace without Pod Security, so that every refusal is the policy's own,
// and the change that moves an object there.
func openNamespace(t *testing.T, name string) (string, string) {
	t.Helper()
	name += "-open"
	cluster.Add(t, &corev1.Namespace{ObjectMeta: named("", name)})
	return name, set("/metadata/namespace", name) + set("/metadata/ownerReferences", "[]")
}

func TestOperatorMakesOnlyChildren(t *testing.T) {
	t.Parallel()
	s, operator := newScene(t), cluster.As(t, operatorUser)
	_, moved := openNamespace(t, s.owner.namespace)
	check := func(object client.Object, base string, flaws ...flaw) {
		t.Helper()
		checkFlaws(t, operator, object, moved+base, append(flaws, flaw{unset("/metadata/labels"), "labelled"})...)
	}
	misnamed := flaw{set("/metadata/name", "database"), "named as"}
	worker := fetch(t, s.worker(s.northBid), new(appsv1.StatefulSet))
	check(worker, "", append(podFlaws("/spec/template/spec"),
		flaw{set("/spec/template/spec/priorityClassName", "system-node-critical"), "priorityClassName"},
		flaw{set("/spec/template/spec/volumes/-", "{name: more, secret: {secretName: weights}}"), "may mount only"},
		flaw{set("/spec/volumeClaimTemplates", "[{metadata: {name: more}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]"), "claim templates"},
		flaw{set("/spec/selector/matchLabels", "{app: web}") + set("/spec/template/metadata/labels", "{app: web}"), "their own name"},
	)...)
	check(fetch(t, s.aggregator(), new(appsv1.StatefulSet)), "",
		flaw{set("/metadata/namespace", harness.OperatorNamespace) + set("/spec/template/spec/serviceAccountName", "fedauction-operator"), "no service account"})
	token := set("/type", "kubernetes.io/service-account-token") + set("/metadata/annotations", "{kubernetes.io/service-account.name: default}")
	check(fetch(t, s.aggregator(), new(corev1.Secret)), "", misnamed,
		flaw{token, "Opaque"}, flaw{token + set("/metadata/namespace", harness.OperatorNamespace), "Opaque"}, flaw{set("/data/tls.key", "a2V5"), "config.json"})
	check(fetch(t, s.aggregator(), new(corev1.Service)), unset("/spec/clusterIP")+unset("/spec/clusterIPs"),
		flaw{set("/spec/type", "LoadBalancer"), "ClusterIP"}, flaw{set("/spec/type", "NodePort"), "ClusterIP"},
		flaw{set("/spec/externalIPs", "[192.0.2.1]"), "ClusterIP"}, flaw{set("/spec/selector", "{app: web}"), "select only"})
	check(fetch(t, s.aggregator(), new(corev1.PersistentVolumeClaim)), "", misnamed,
		flaw{set("/spec/volumeName", "released"), "new, empty"}, flaw{set("/spec/dataSource", "{kind: PersistentVolumeClaim, name: records}"), "new, empty"})
	check(fetch(t, s.aggregator(), new(networkingv1.NetworkPolicy)), "", misnamed, flaw{set("/spec/podSelector", "{}"), "select only"})
	invitation := client.ObjectKey{Namespace: s.north.namespace, Name: tender.InvitationName(client.ObjectKeyFromObject(s.job))}
	check(&corev1.ConfigMap{ObjectMeta: named(invitation.Namespace, invitation.Name)}, set("/metadata/labels", "{app.kubernetes.io/managed-by: fedauction}"), misnamed)
	checkRefused(t, "bidding for a tenant", operator.Create(t.Context(),
		changed(t, s.southBid, moved+set("/metadata/labels", "{app.kubernetes.io/managed-by: fedauction}"))), "simulated clients")

	// What is not its own stays as it is, even under a name like its own.
	for _, theirs := range []client.Object{
		changed(t, worker, moved+unset("/metadata/labels")),
		changed(t, fetch(t, s.aggregator(), new(corev1.PersistentVolumeClaim)), moved+unset("/metadata/labels")),
		&corev1.ConfigMap{ObjectMeta: named(s.north.namespace, "settings")},
	} {
		cluster.Add(t, theirs)
		checkRefused(t, "deleting "+theirs.GetName(), operator.Delete(t.Context(), theirs), "labelled")
		theirs.SetLabels(child.Ours())
		err := operator.Update(t.Context(), theirs)
		if refusal(err, byRole) == nil {
			err = operator.Patch(t.Context(), theirs, harness.MergePatch(t, "metadata: {labels: {app.kubernetes.io/managed-by: fedauction}}"))
		}
		checkRefused(t, "adopting "+theirs.GetName(), err, "labelled")
	}
	checkRefused(t, "reading a tenant's Secret", operator.Get(t.Context(), s.worker(s.northBid), new(corev1.Secret)), byRole)
	checkRefused(t, "making a pod", operator.Create(t.Context(), reader(s.north.namespace, "records")), byRole)
	harness.Must(t, operator.Update(t.Context(), fetch(t, client.ObjectKey{Namespace: harness.OperatorNamespace, Name: keyring.Secret}, new(corev1.Secret)), client.DryRunAll))

	// What a tenant passes off as an earlier job's is cleared away, and holds up nothing.
	earlier := s.job.DeepCopy()
	earlier.UID = "earlier"
	for component, forged := range map[string]client.Object{
		child.Invitation: &corev1.ConfigMap{ObjectMeta: named(s.north.namespace, "receipt-forged-00000000")},
		child.Aggregator: changed(t, worker, moved+set("/metadata/name", "forged")+set("/spec/replicas", "0")),
	} {
		forged.SetLabels(child.Labels(earlier, component))
		cluster.Add(t, forged)
		harness.Eventually(t, func() error {
			if err := cluster.Get(t.Context(), client.ObjectKeyFromObject(forged), forged); !apierrors.IsNotFound(err) {
				return fmt.Errorf("the forged %s is still there: %s", component, fmt.Sprint(err))
			}
			return nil
		})
	}

	s.finish(t)
	receipt := fetch(t, client.ObjectKey{Namespace: s.south.namespace, Name: child.Name(child.Receipt, s.southBid.Name, s.southBid.UID, s.job.UID)}, new(corev1.ConfigMap))
	checkRefused(t, "deleting a receipt", operator.Delete(t.Context(), receipt), "only create a receipt")
}

func TestPoliciesAdmitASimulation(t *testing.T) {
	t.Parallel()
	owner := newTenant(t, "lab", ownerRole, nil)
	awaitPolicies(t, owner)
	job := harness.Job(t, owner.namespace, "2027.trial", `{budget: 1000, model: {architecture: Logistic}, training: {rounds: 2},
		evaluation: {data: {builtin: digits}}, simulation: {clients: 2, data: {builtin: digits}},
		pod: {resources: {limits: {cpu: 1, memory: 1Gi}}, nodeSelector: {disk: fast}, tolerations: [{operator: Exists}], labels: {team: a},
		imagePullSecrets: [{name: pull}], runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000, supplementalGroups: [2000]}}`)
	harness.Must(t, owner.Create(t.Context(), job))
	cluster.AwaitState(t, job, v1alpha1.JobSucceeded)
	harness.Must(t, owner.Patch(t.Context(), job, harness.MergePatch(t, "spec: {storage: {retentionPolicy: Retain}}")))
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: named(job.Namespace, job.Status.ClaimName)}
	cluster.Await(t, claim, "retained", func() bool { return len(claim.OwnerReferences) == 0 })
}

// It runs alone, since it gives the policy a repository as the chart does.
func TestImagesComeFromOneRepository(t *testing.T) {
	s, operator := newScene(t), cluster.As(t, operatorUser)
	_, moved := openNamespace(t, s.owner.namespace)
	worker, image := fetch(t, s.worker(s.northBid), new(appsv1.StatefulSet)), "/spec/template/spec/containers/0/image"
	pin := func(repository string, inForce func(error) bool) {
		patch := client.RawPatch(types.JSONPatchType, []byte(`[{"op": "replace", "path": "/spec/variables/0/expression", "value": "'`+repository+`'"}]`))
		harness.Must(t, cluster.Patch(t.Context(), &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: named("", "fedauction-pods")}, patch))
		harness.Eventually(t, func() error {
			if err := operator.Create(t.Context(), changed(t, worker, moved), client.DryRunAll); !inForce(err) {
				return fmt.Errorf("the policy has not changed: %s", fmt.Sprint(err))
			}
			return nil
		})
	}
	defer pin("", func(err error) bool { return err == nil })
	pin("example.com/fedauction", apierrors.IsForbidden)

	for _, good := range []string{"example.com/fedauction:2", "example.com/fedauction@sha256:" + strings.Repeat("0", 64)} {
		checkFlaws(t, operator, worker, moved+set(image, good),
			flaw{set(image, "example.com/fedauction-tools:2"), "must come from"}, flaw{set(image, "example.com/fedauction/tools:2"), "must come from"})
	}
	// A worker that is up keeps its image from the old repository, and still follows its bid.
	harness.Must(t, s.north.Patch(t.Context(), s.northBid, harness.MergePatch(t, "spec: {pod: {labels: {team: a}}}")))
	cluster.Await(t, worker, "relabelled", func() bool { return worker.Spec.Template.Labels["team"] == "a" })
	s.finish(t)
}

func TestOwnerGetsOnlyAReader(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	namespace, _ := openNamespace(t, s.owner.namespace)
	grant := func(role string) {
		cluster.Add(t, &rbacv1.RoleBinding{
			ObjectMeta: named(namespace, role), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: s.owner.namespace}},
		})
	}
	grant(ownerRole)
	pod := reader(namespace, s.aggregator().Name)
	harness.Eventually(t, func() error { return s.owner.Create(t.Context(), pod.DeepCopy(), client.DryRunAll) })
	checkFlaws(t, s.owner, pod, "", append(podFlaws("/spec"),
		flaw{set("/metadata/name", "web"), "only the pods of"},
		flaw{set("/metadata/labels", "{app.kubernetes.io/instance: "+s.aggregator().Name+"}"), "may not carry"},
		flaw{set("/spec/volumes/0/persistentVolumeClaim/readOnly", "false"), "read-only"},
		flaw{set("/spec/volumes/0/persistentVolumeClaim/claimName", "records"), "only a job's volume"},
		flaw{set("/spec/volumes/-", "{name: more, secret: {secretName: "+s.aggregator().Name+"}}"), "only a job's volume"},
	)...)
	checkFlaws(t, s.owner, &corev1.Secret{ObjectMeta: named(namespace, "weights-2")}, "",
		flaw{set("/metadata/name", "database"), "only Opaque"}, flaw{set("/metadata/name", "aggregator-weights-00000000"), "only Opaque"},
		flaw{set("/type", "kubernetes.io/service-account-token") + set("/metadata/annotations", "{kubernetes.io/service-account.name: default}"), "only Opaque"})
	aggregator := fetch(t, client.ObjectKey{Namespace: s.owner.namespace, Name: s.aggregator().Name + "-0"}, new(corev1.Pod))
	checkRefused(t, "deleting the aggregator", s.owner.Delete(t.Context(), aggregator), "only the pods of")
	checkRefused(t, "deleting its credentials", s.owner.Delete(t.Context(), fetch(t, s.aggregator(), new(corev1.Secret))), "only Opaque")

	config := rest.CopyConfig(cluster.Config)
	config.Impersonate.UserName = s.owner.namespace
	core, err := corev1client.NewForConfig(config)
	harness.Must(t, err)
	exec := func(verb string, pod *corev1.Pod, command ...string) error {
		return core.RESTClient().Verb(verb).Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("exec").
			VersionedParams(&corev1.PodExecOptions{Command: command, Stdout: true}, scheme.ParameterCodec).Do(t.Context()).Error()
	}
	harness.Must(t, s.owner.Create(t.Context(), pod.DeepCopy()))
	for _, verb := range []string{"GET", "POST"} {
		checkRefused(t, "entering the aggregator", exec(verb, aggregator, "/fedauction", "reader", "--send="+pods.OwnDir), "only the pods of")
		checkRefused(t, "another command", exec(verb, pod, "/fedauction", "run"), "only the command")
		// It is admitted, and then there is no node to run it on.
		if err := exec(verb, pod, "/fedauction", "reader", "--send="+pods.OwnDir); !apierrors.IsBadRequest(err) {
			t.Errorf("the command of download: got %v, want it admitted", err)
		}
	}
	harness.Must(t, s.owner.Delete(t.Context(), pod))

	// The role takes nothing from someone who has more.
	grant("cluster-admin")
	pod.Name = "web"
	harness.Eventually(t, func() error { return s.owner.Create(t.Context(), pod.DeepCopy(), client.DryRunAll) })
	s.finish(t)
}
