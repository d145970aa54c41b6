package tenants

import (
	"cmp"
	"net/netip"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/controllers/child"
	"github.com/fedauction/fedauction/controllers/pods"
	"github.com/fedauction/fedauction/internal/learn/dataset"
	"github.com/fedauction/fedauction/internal/manifest"
	"github.com/fedauction/fedauction/test/harness"
	"github.com/fedauction/fedauction/workers/identity"
	"github.com/fedauction/fedauction/workers/protocol"
)

// Nothing here enforces a NetworkPolicy, so these tests work out what the stored policies allow. They
// send no traffic.

// end is a pod, or else an address outside the cluster.
type end struct {
	namespace string
	labels    labels.Set
	address   netip.Addr
}

func at(address string) end { return end{address: netip.MustParseAddr(address)} }

func selects(t *testing.T, selector *metav1.LabelSelector, set labels.Set) bool {
	t.Helper()
	parsed, err := metav1.LabelSelectorAsSelector(cmp.Or(selector, new(metav1.LabelSelector)))
	harness.Must(t, err)
	return parsed.Matches(set)
}

func (e end) is(t *testing.T, peer networkingv1.NetworkPolicyPeer, home string) bool {
	t.Helper()
	within := func(cidr string) bool { return netip.MustParsePrefix(cidr).Contains(e.address) }
	if peer.IPBlock != nil {
		return within(peer.IPBlock.CIDR) && !slices.ContainsFunc(peer.IPBlock.Except, within)
	}
	if e.namespace == "" || peer.NamespaceSelector == nil && e.namespace != home {
		return false
	}
	return selects(t, peer.NamespaceSelector, fetch(t, client.ObjectKey{Name: e.namespace}, new(corev1.Namespace)).Labels) && selects(t, peer.PodSelector, e.labels)
}

// allows reports whether a pod's policies let a TCP connection with a peer pass in one direction.
func (e end) allows(t *testing.T, direction networkingv1.PolicyType, peer end, port int) bool {
	t.Helper()
	var policies networkingv1.NetworkPolicyList
	harness.Must(t, cluster.List(t.Context(), &policies, client.InNamespace(e.namespace)))
	isolated, allowed := false, false
	rule := func(peers []networkingv1.NetworkPolicyPeer, ports []networkingv1.NetworkPolicyPort) {
		allowed = allowed ||
			(peers == nil || slices.ContainsFunc(peers, func(p networkingv1.NetworkPolicyPeer) bool { return peer.is(t, p, e.namespace) })) &&
				(ports == nil || slices.ContainsFunc(ports, func(p networkingv1.NetworkPolicyPort) bool {
					return *p.Protocol == corev1.ProtocolTCP && p.Port.IntValue() == port
				}))
	}
	for _, policy := range policies.Items {
		if !slices.Contains(policy.Spec.PolicyTypes, direction) || !selects(t, &policy.Spec.PodSelector, e.labels) {
			continue
		}
		if isolated = true; direction == networkingv1.PolicyTypeIngress {
			for _, ingress := range policy.Spec.Ingress {
				rule(ingress.From, ingress.Ports)
			}
		} else {
			for _, egress := range policy.Spec.Egress {
				rule(egress.To, egress.Ports)
			}
		}
	}
	return allowed || !isolated
}

type route struct {
	what     string
	from, to end
	port     int
	open     bool
}

func checkRoutes(t *testing.T, routes ...route) {
	t.Helper()
	for _, r := range routes {
		open := (r.from.namespace == "" || r.from.allows(t, networkingv1.PolicyTypeEgress, r.to, r.port)) &&
			(r.to.namespace == "" || r.to.allows(t, networkingv1.PolicyTypeIngress, r.from, r.port))
		if open != r.open {
			t.Errorf("%s: open is %t, want %t", r.what, open, r.open)
		}
	}
}

func podOf(t *testing.T, workload client.ObjectKey) end {
	t.Helper()
	fetch(t, workload, new(corev1.Secret)) // It comes after the policies.
	return end{namespace: workload.Namespace, labels: fetch(t, workload, new(appsv1.StatefulSet)).Spec.Template.Labels}
}

func TestNetworkPolicies(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	aggregator, north, south := podOf(t, s.aggregator()), podOf(t, s.worker(s.northBid)), podOf(t, s.worker(s.southBid))
	deployment, err := manifest.Documents([]string{harness.Path("config/manager/deployment.yaml")}, nil)
	harness.Must(t, err)
	operator := end{namespace: harness.OperatorNamespace}
	operator.labels, _, err = unstructured.NestedStringMap(deployment[0].Object, "spec", "template", "metadata", "labels")
	harness.Must(t, err)
	elsewhere, outside := cluster.Namespace(t, "stranger", nil), at("192.0.2.1")
	checkRoutes(t,
		route{"north to the aggregator", north, aggregator, protocol.Port, true},
		route{"south to the aggregator", south, aggregator, protocol.Port, true},
		route{"the operator to the aggregator", operator, aggregator, protocol.Port, true},
		route{"north to DNS", north, outside, 53, true},
		route{"north to another port of the aggregator", north, aggregator, 80, false},
		route{"north to south", north, south, protocol.Port, false},
		route{"north to the outside", north, outside, 443, false},
		route{"north to a copy of the aggregator's labels", north, end{namespace: elsewhere, labels: aggregator.labels}, protocol.Port, false},
		route{"the aggregator to the outside", aggregator, outside, 443, false},
		route{"a neighbour to north", end{namespace: north.namespace}, north, 80, false},
		route{"north's neighbour to the aggregator", end{namespace: north.namespace}, aggregator, protocol.Port, false},
		route{"a neighbour to the aggregator", end{namespace: aggregator.namespace}, aggregator, protocol.Port, false},
		route{"a copy of north's labels to the aggregator", end{namespace: elsewhere, labels: north.labels}, aggregator, protocol.Port, false},
		route{"a copy of the operator's labels to the aggregator", end{namespace: elsewhere, labels: operator.labels}, aggregator, protocol.Port, false},
	)
	s.finish(t)
}

func TestURLSourceOpensTheOutside(t *testing.T) {
	t.Parallel()
	namespace, source := cluster.Namespace(t, "url", nil), dataset.Source{URL: "https://data.example/records.csv"}
	job := harness.Job(t, namespace, "tumours", `{suspend: true, budget: 1, auction: {maxPayment: 1}, model: {architecture: Logistic}, evaluation: {data: {builtin: digits}}}`)
	cluster.Add(t, job)
	authority, err := identity.NewAuthority("job")
	harness.Must(t, err)
	// No replicas, so nothing downloads.
	for component, workload := range map[string]*pods.Workload{
		child.Aggregator: {Serves: true, Config: protocol.Config{Aggregator: &protocol.AggregatorConfig{Simulation: &source}}},
		child.Worker:     {Config: protocol.Config{Worker: &protocol.WorkerConfig{Data: source}}},
	} {
		workload.NamespacedName = client.ObjectKey{Namespace: namespace, Name: child.Name(component, "url")}
		workload.Labels, workload.Peer.Role, workload.Repair = child.Labels(job, component), identity.Role(component), true
		workload.Labels[v1alpha1.LabelBidUID] = "none" // The suspended job would stop it otherwise.
		runner := pods.Runner{Client: cluster.As(t, operatorUser), Image: pods.Image{Name: harness.Image}, Namespace: harness.OperatorNamespace}
		harness.Must(t, runner.Run(t.Context(), workload, authority))
		pod := podOf(t, workload.NamespacedName)
		checkRoutes(t,
			route{component + " to the outside", pod, at("192.0.2.1"), 443, true},
			route{component + " to the outside by IPv6", pod, at("2001:db8::1"), 443, true},
			route{component + " to a link-local address", pod, at("169.254.0.1"), 80, false},
			route{component + " to a link-local address by IPv6", pod, at("fe80::1"), 80, false},
			route{"the outside to the " + component, at("192.0.2.1"), pod, protocol.Port, false},
		)
	}
}
