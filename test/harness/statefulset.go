package harness

import (
	"context"
	"fmt"
	"sync/atomic"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// statefulSets stands in for the StatefulSet controller. It replaces all of a set's pods whenever
// its spec changes.
type statefulSets map[types.NamespacedName]*replicas

// replicas are the pods of one generation of a set.
type replicas struct {
	set         *appsv1.StatefulSet
	stop        context.CancelFunc
	left, ready atomic.Int32
}

func (s statefulSets) sync(c *Cluster, objects map[types.UID]client.Object) {
	for name, r := range s {
		if set := objects[r.set.UID]; set == nil || set.GetGeneration() != r.set.Generation {
			if r.stop(); r.left.Load() == 0 {
				delete(s, name)
			}
		}
	}
	for _, object := range objects {
		set, ok := object.(*appsv1.StatefulSet)
		if !ok {
			continue
		}
		name := client.ObjectKeyFromObject(set)
		if s[name] == nil {
			s[name] = c.replicate(set)
		}
		if ready := s[name].ready.Load(); ready != set.Status.ReadyReplicas && ready <= *set.Spec.Replicas {
			status := fmt.Appendf(nil, `{"status":{"replicas":%d,"readyReplicas":%d}}`, *set.Spec.Replicas, ready)
			c.report(c.Status().Patch(c.ctx, set.DeepCopy(), client.RawPatch(types.MergePatchType, status)), "Counting replicas")
		}
	}
}

func (c *Cluster) replicate(set *appsv1.StatefulSet) *replicas {
	ctx, stop := context.WithCancel(c.ctx)
	r := &replicas{set: set, stop: stop}
	r.left.Store(*set.Spec.Replicas)
	for index := range int(*set.Spec.Replicas) {
		template := set.Spec.Template.DeepCopy()
		p := &pod{cluster: c, replicas: r, index: index, control: c.controlOf(set), Pod: &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: set.Namespace, Name: fmt.Sprint(set.Name, "-", index),
				Labels:          labels.Merge(template.Labels, labels.Set{appsv1.PodIndexLabel: fmt.Sprint(index)}),
				OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("StatefulSet"))},
			},
			Spec: template.Spec,
		}}
		c.running.Go(func() {
			defer r.left.Add(-1)
			p.live(ctx)
		})
	}
	return r
}
