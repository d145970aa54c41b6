package pods

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestDiagnose(t *testing.T) {
	const ours = `containerStatuses: [{name: fedauction, `
	for _, c := range []struct{ status, cause, message string }{
		{`{}`, Starting, "is starting"},
		{ours + `state: {waiting: {reason: ContainerCreating}}}]`, Starting, "is starting"},
		{ours + `ready: true, lastState: {terminated: {exitCode: 137, reason: OOMKilled}}}]`, "", ""},
		{`containerStatuses: [{name: sidecar, lastState: {terminated: {exitCode: 1}}}, {name: fedauction, ready: true}]`, "", ""},
		{`containerStatuses: [{name: sidecar, ready: true}]`, Starting, "is starting"},
		{`conditions: [{type: PodScheduled, status: "False", message: Insufficient cpu}]`, Unschedulable, "Insufficient cpu"},
		{`conditions: [{type: PodScheduled, status: "False", message: persistentvolumeclaim "x" not found}]`, VolumeMissing, `"x"`},
		{`conditions: [{type: ContainersReady, status: "True"}, {type: Ready, status: "False"}]` + "\n" + ours + `ready: true}]`, NodeLost, "does not answer"},
		{ours + `state: {waiting: {reason: ErrImageNeverPull}}}]`, ImagePull, "ErrImageNeverPull"},
		{ours + `state: {waiting: {reason: InvalidImageName}}, lastState: {terminated: {exitCode: 1}}}]`, ImagePull, "InvalidImageName"},
		{ours + `state: {terminated: {exitCode: 137, reason: OOMKilled}}}]`, OutOfMemory, "limits.memory"},
		{ours + `state: {terminated: {exitCode: 128, reason: StartError, message: init was OOM-killed}}}]`, OutOfMemory, "limits.memory"},
		{ours + `lastState: {terminated: {exitCode: 65, message: "spec.data: no such file"}}}]`, BadData, "spec.data: no such file"},
		{ours + `state: {terminated: {exitCode: 1, message: disk full}}, lastState: {terminated: {exitCode: 65}}}]`, Crashing, "code 1: disk full"},
		{ours + `state: {waiting: {reason: CreateContainerConfigError, message: no user}}}]`, Crashing, "CreateContainerConfigError: no user"},
	} {
		var pod corev1.Pod
		if err := yaml.UnmarshalStrict([]byte(c.status), &pod.Status); err != nil {
			t.Fatal(err)
		}
		if got := Diagnose(&pod); got.Cause != c.cause || !strings.Contains(got.Message, c.message) || (got.Message == "") != (c.cause == "") {
			t.Errorf("%s: got %+v, want %s with %q", c.status, got, c.cause, c.message)
		}
	}
}
