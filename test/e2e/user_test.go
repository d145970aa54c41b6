//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The roles that the chart ships.
const (
	jobOwner = "fedauction-job-owner"
	bidder   = "fedauction-bidder"
)

// user runs commands with a kubeconfig of their own, whose context is their namespace.
type user struct{ namespace, kubeconfig string }

var admin = user{kubeconfig: os.Getenv("KUBECONFIG")}

// try returns a command's standard output. Its error holds the standard error.
func (u user) try(ctx context.Context, stdin, program string, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+u.kubeconfig)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%s %s: %w: %s", filepath.Base(program), strings.Join(args, " "), err, &stderr)
	}
	return stdout.String(), nil
}

func (u user) run(t *testing.T, stdin, program string, args ...string) string {
	t.Helper()
	stdout, err := u.try(t.Context(), stdin, program, args...)
	must(t, err)
	return stdout
}

func (u user) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	return u.run(t, "", "kubectl", args...)
}

func (u user) apply(t *testing.T, manifest string) {
	t.Helper()
	u.run(t, manifest, "kubectl", "apply", "-f", "-")
}

// patch changes the spec of an object such as fjob/digits.
func (u user) patch(t *testing.T, object, spec string) {
	t.Helper()
	u.kubectl(t, "patch", object, "--type=merge", "--patch", "spec: "+spec)
}

// bid waits for the invitation, then seals and applies bids.
func (u user) bid(t *testing.T, manifest string) {
	t.Helper()
	eventually(t, "an invitation in "+u.namespace, func() error {
		var invitations corev1.ConfigMapList
		must(t, cluster.List(t.Context(), &invitations, client.InNamespace(u.namespace), component("invitation")))
		return unless(len(invitations.Items) > 0, "there is none")
	})
	u.apply(t, u.run(t, manifest, fedauction, "seal", "-f", "-"))
}

// suffix makes names unique to a test and a run, since a kept cluster outlives both.
func suffix() string { return "-" + strings.ToLower(rand.Text()[:5]) }

// namespaceManifest describes a namespace that enforces the restricted level. Jobs invite it by its
// consortium.
func namespaceManifest(name, consortium string) string {
	return fmt.Sprintf(`
apiVersion: v1
kind: Namespace
metadata:
  name: %s
  labels: {pod-security.kubernetes.io/enforce: restricted, consortium: %q}
`, name, consortium)
}

// newTenant makes a namespace, and a user who has one role in it and nothing else. The namespace is
// deleted after the test, unless that fails.
func newTenant(t *testing.T, namespace, consortium, role string) user {
	t.Helper()
	admin.apply(t, namespaceManifest(namespace, consortium)+fmt.Sprintf(`---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: tenant, namespace: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[2]s}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: %[1]s}]
`, namespace, role))
	t.Cleanup(func() {
		if !t.Failed() {
			must(t, client.IgnoreNotFound(cluster.Delete(context.Background(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})))
		}
	})
	eventually(t, "the default service account", func() error {
		return cluster.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "default"}, new(corev1.ServiceAccount))
	})

	config, err := clientcmd.NewDefaultClientConfigLoadingRules().Load()
	must(t, err)
	current := config.Contexts[config.CurrentContext]
	current.Namespace, config.AuthInfos[current.AuthInfo].Impersonate = namespace, namespace
	u := user{namespace: namespace, kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	must(t, clientcmd.WriteToFile(*config, u.kubeconfig))
	return u
}
