//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// restricted is the security context of a container that passes the restricted level.
const restricted = `{"runAsNonRoot": true, "allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"}}`

// shell is the administrator's busybox pod, with a claim at /volume. It is named after the claim.
type shell struct{ namespace, claim string }

// openShell starts one as a user and group of one number. A writable claim is handed to that group.
func openShell(t *testing.T, namespace, claim string, id int, readOnly bool) shell {
	t.Helper()
	admin.apply(t, fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: %[1]s, namespace: %[2]s}
spec:
  terminationGracePeriodSeconds: 1
  securityContext: {runAsUser: %[3]d, runAsGroup: %[3]d, fsGroup: %[3]d}
  volumes: [{name: volume, persistentVolumeClaim: {claimName: %[1]s, readOnly: %[4]t}}]
  containers:
    - name: shell
      image: %[5]s
      command: [sleep, "3600"]
      securityContext: %[6]s
      volumeMounts: [{name: volume, mountPath: /volume}]
`, claim, namespace, id, readOnly, busybox, restricted))
	return shell{namespace: namespace, claim: claim}
}

func (s shell) run(t *testing.T, stdin, script string) string {
	t.Helper()
	eventually(t, "pod "+s.claim+" in "+s.namespace, func() error {
		var pod corev1.Pod
		must(t, cluster.Get(t.Context(), client.ObjectKey{Namespace: s.namespace, Name: s.claim}, &pod))
		return unless(pod.Status.Phase == corev1.PodRunning, "it is %s: %v", pod.Status.Phase, pod.Status.Conditions)
	})
	return admin.run(t, stdin, "kubectl", "exec", "--stdin", "--namespace", s.namespace, s.claim, "--", "sh", "-ec", "cd /volume; "+script)
}

// newVolume makes an empty claim. Its files belong to a user and a group that no pod of a job has.
func newVolume(t *testing.T, namespace string) shell {
	t.Helper()
	const claim = "records"
	admin.apply(t, fmt.Sprintf(`
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: %s, namespace: %s}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 10Mi}}
`, claim, namespace))
	return openShell(t, namespace, claim, 1000, false)
}

// put copies a local file onto the volume, under its base name.
func (s shell) put(t *testing.T, file string) {
	t.Helper()
	s.run(t, readFile(t, file), fmt.Sprintf("cat >%[1]s; chmod 644 %[1]s", filepath.Base(file)))
}

// modes lists the owner, group and mode of the volume and of each file.
func (s shell) modes(t *testing.T) string {
	t.Helper()
	return s.run(t, "", "stat -c '%n %u:%g %a' . *")
}
