// Package tenants acts as a job's owner, as its bidders and as the operator against a real API
// server, each with only the role and under the policies that an installation gives it.
package tenants

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/controllers/child"
	"github.com/fedauction/fedauction/internal/tender"
	"github.com/fedauction/fedauction/test/harness"
)

const (
	ownerRole    = "fedauction-job-owner"
	bidderRole   = "fedauction-bidder"
	operatorUser = "system:serviceaccount:" + harness.OperatorNamespace + ":fedauction-operator"
)

var cluster *harness.Cluster

func TestMain(m *testing.M) { os.Exit(harness.Main(m, &cluster, "config/policy")) }

// tenant is a user with one role in one namespace, whose name the user shares.
type tenant struct {
	client.WithWatch
	namespace string
}

func newTenant(t *testing.T, prefix, role string, labels map[string]string) tenant {
	t.Helper()
	namespace := cluster.Namespace(t, prefix, labels)
	cluster.Add(t, &rbacv1.RoleBinding{
		ObjectMeta: named(namespace, role), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: namespace}},
	})
	u := tenant{cluster.As(t, namespace), namespace}
	harness.Eventually(t, func() error { return u.List(t.Context(), new(v1alpha1.ClientBidList), client.InNamespace(namespace)) })
	return u
}

// scene is a job that two bids have won. It stands still before round 2 until finish.
type scene struct {
	owner, north, south tenant
	job                 *v1alpha1.FederatedJob
	northBid, southBid  *v1alpha1.ClientBid
}

// newScene has each party do its own part, with only its role. The job has secret weights, and north
// has a PrivacyBudget.
func newScene(t *testing.T) scene {
	t.Helper()
	s := scene{owner: newTenant(t, "lab", ownerRole, nil)}
	invited := map[string]string{"consortium": s.owner.namespace}
	s.north, s.south = newTenant(t, "north", bidderRole, invited), newTenant(t, "south", bidderRole, invited)
	awaitPolicies(t, s.owner)

	s.job = harness.Job(t, s.owner.namespace, "tumours", fmt.Sprintf(`{budget: 1000, model: {architecture: Logistic}, training: {rounds: 2},
		evaluation: {data: {builtin: breast-cancer}}, auction: {mechanism: FirstScore, maxWinners: 2, maxPayment: 500, expectedBids: 2,
		bidderNamespaces: {matchLabels: {consortium: %s}},
		score: {form: Linear, weightsSecretName: weights, attributes: [{name: samples, min: 1, max: 400}]}}}`, s.owner.namespace))
	harness.Must(t, s.owner.Create(t.Context(), &corev1.Secret{ObjectMeta: named(s.owner.namespace, "weights"), StringData: map[string]string{"samples": "1"}}))
	harness.Must(t, s.owner.Create(t.Context(), s.job))
	harness.Must(t, s.north.Create(t.Context(), &v1alpha1.PrivacyBudget{
		ObjectMeta: named(s.north.namespace, "records"), Spec: v1alpha1.PrivacyBudgetSpec{Epsilon: 20},
	}))
	s.northBid = s.seal(t, s.north, `{terms: {cost: 311, epsilon: 4, samples: 300}, privacyBudget: {name: records, maxEpsilon: 4}}`)
	s.southBid = s.seal(t, s.south, `{terms: {cost: 222, epsilon: 3, samples: 200}}`)
	cluster.Worker(s.northBid).HoldBefore(2)
	harness.Must(t, s.north.Create(t.Context(), s.northBid))
	harness.Must(t, s.south.Create(t.Context(), s.southBid))
	cluster.AwaitState(t, s.northBid, v1alpha1.BidTraining, "delivered 1 of 2")
	return s
}

// seal reads the invitation as the bidder, as `fedauction seal` does.
func (s scene) seal(t *testing.T, bidder tenant, spec string) *v1alpha1.ClientBid {
	t.Helper()
	harness.Eventually(t, func() error {
		name := tender.InvitationName(client.ObjectKeyFromObject(s.job))
		return bidder.Get(t.Context(), client.ObjectKey{Namespace: bidder.namespace, Name: name}, new(corev1.ConfigMap))
	})
	return cluster.Seal(t, s.job, harness.Bid(t, s.job, bidder.namespace, "hospital", `{data: {builtin: breast-cancer}}`, spec))
}

// finish checks that the job ends as the two bids were first made.
func (s scene) finish(t *testing.T) {
	t.Helper()
	cluster.Worker(s.northBid).Release()
	cluster.AwaitState(t, s.job, v1alpha1.JobSucceeded, "paid 533")
	cluster.AwaitState(t, s.northBid, v1alpha1.BidCompleted, "delivered 2 rounds, earned 311")
	cluster.AwaitState(t, s.southBid, v1alpha1.BidCompleted, "delivered 2 rounds, earned 222")
}

func (s scene) aggregator() client.ObjectKey {
	return client.ObjectKey{Namespace: s.job.Namespace, Name: child.AggregatorName(s.job)}
}

func (s scene) worker(bid *v1alpha1.ClientBid) client.ObjectKey {
	return child.WorkerName(s.job, tender.ID(bid), bid.UID)
}

// awaitPolicies waits until all three are in force, which takes the API server a moment.
func awaitPolicies(t *testing.T, owner tenant) {
	t.Helper()
	operator := cluster.As(t, operatorUser)
	for policy, try := range map[string]func() error{
		"fedauction-operator": func() error {
			return operator.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: named(owner.namespace, "other")}, client.DryRunAll)
		},
		"fedauction-job-owner": func() error {
			return owner.Create(t.Context(), &corev1.Secret{ObjectMeta: named(owner.namespace, "other")}, client.DryRunAll)
		},
		"fedauction-pods": func() error {
			return owner.Create(t.Context(), changed(t, reader(owner.namespace, "records"), ""), client.DryRunAll)
		},
	} {
		harness.Eventually(t, func() error { return refusal(try(), "'"+policy+"'") })
	}
}

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

// refusal returns nil if err forbids a request for the reason given.
func refusal(err error, reason string) error {
	if apierrors.IsForbidden(err) && strings.Contains(err.Error(), reason) {
		return nil
	}
	return fmt.Errorf("got %v, want a refusal with %q", fmt.Sprint(err), reason)
}

func checkRefused(t *testing.T, what string, err error, reason string) {
	t.Helper()
	if err := refusal(err, reason); err != nil {
		t.Errorf("%s: %v", what, err)
	}
}

func fetch[T client.Object](t *testing.T, name client.ObjectKey, object T) T {
	t.Helper()
	harness.Eventually(t, func() error { return cluster.Get(t.Context(), name, object) })
	return object
}

// changed returns an object as a new one, after JSON patch operations in YAML.
func changed(t *testing.T, object client.Object, operations string) *unstructured.Unstructured {
	t.Helper()
	kind, err := cluster.GroupVersionKindFor(object)
	harness.Must(t, err)
	text, err := json.Marshal(object)
	harness.Must(t, err)
	encoded, err := yaml.YAMLToJSON([]byte("[" + operations + "]"))
	harness.Must(t, err)
	patch, err := jsonpatch.DecodePatch(encoded)
	harness.Must(t, err)
	text, err = patch.Apply(text)
	harness.Must(t, err)
	result := new(unstructured.Unstructured)
	harness.Must(t, json.Unmarshal(text, &result.Object))
	result.SetGroupVersionKind(kind)
	result.SetResourceVersion("")
	result.SetUID("")
	result.SetManagedFields(nil)
	return result
}

// set is the patch operation that gives a field a value, or adds to a list whose path ends in "-".
func set(path, value string) string {
	return fmt.Sprintf("{op: add, path: %q, value: %s},", path, value)
}

func unset(path string) string { return fmt.Sprintf("{op: remove, path: %q},", path) }
