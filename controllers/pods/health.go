package pods

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fedauction/fedauction/workers/protocol"
)

// Health says why a workload's pods are not up. It is the zero value when they are.
type Health struct {
	Message string
	// BadData is set when a pod cannot use its data.
	BadData bool
}

// Health returns the state of a workload's pods.
func (r Runner) Health(ctx context.Context, workload types.NamespacedName) (Health, error) {
	var pods corev1.PodList
	err := r.Client.List(ctx, &pods, client.InNamespace(workload.Namespace), client.MatchingFields{WorkloadIndex: workload.Name}, client.UnsafeDisableDeepCopy)
	if err != nil {
		return Health{}, err
	}
	if len(pods.Items) == 0 {
		return Health{Message: fmt.Sprintf("StatefulSet %s has made no pod yet; if that lasts, its events say why", workload.Name)}, nil
	}
	slices.SortFunc(pods.Items, func(a, b corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	var first Health
	for i := range pods.Items {
		health := Diagnose(&pods.Items[i])
		if health.BadData {
			return health, nil
		}
		first = cmp.Or(first, health)
	}
	return first, nil
}

// Diagnose says why a pod is not up.
func Diagnose(pod *corev1.Pod) Health {
	trouble := func(format string, args ...any) Health {
		return Health{Message: "pod " + pod.Name + " " + fmt.Sprintf(format, args...)}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return trouble("cannot be scheduled: %s", condition.Message)
		}
	}
	for _, container := range pod.Status.ContainerStatuses {
		if container.Name != Container {
			continue
		}
		waiting := container.State.Waiting
		switch ended := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated); {
		case container.Ready:
			return Health{}
		case ended != nil && ended.ExitCode == protocol.ExitBadData:
			return Health{Message: ended.Message, BadData: true}
		case ended != nil:
			return trouble("exited with code %d: %s", ended.ExitCode, cmp.Or(ended.Message, ended.Reason))
		case waiting != nil && waiting.Message != "":
			return trouble("is waiting: %s: %s", waiting.Reason, waiting.Message)
		}
	}
	return trouble("is starting")
}
