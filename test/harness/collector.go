package harness

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// collect does the work of the garbage collector, for background deletion, and of the namespace
// controller.
func (c *Cluster) collect(objects map[types.UID]client.Object) {
	going, occupied := map[string]*corev1.Namespace{}, map[string]bool{}
	for _, object := range objects {
		if namespace, ok := object.(*corev1.Namespace); ok && namespace.DeletionTimestamp != nil {
			going[namespace.Name] = namespace.DeepCopy()
		}
	}
	for uid, object := range objects {
		occupied[object.GetNamespace()] = true
		owners := object.GetOwnerReferences()
		orphan := len(owners) > 0 && !slices.ContainsFunc(owners, func(owner metav1.OwnerReference) bool {
			return objects[owner.UID] != nil || c.mayExist(object.GetNamespace(), owner)
		})
		if object.GetDeletionTimestamp() == nil && (orphan || going[object.GetNamespace()] != nil) {
			c.report(c.Delete(c.ctx, object.DeepCopyObject().(client.Object), client.Preconditions{UID: &uid}), "Collecting")
		}
	}
	for name, namespace := range going {
		if !occupied[name] {
			namespace.Spec.Finalizers = nil
			c.report(c.SubResource("finalize").Update(c.ctx, namespace), "Finalizing a namespace")
		}
	}
}

func (c *Cluster) mayExist(namespace string, owner metav1.OwnerReference) bool {
	found := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: owner.APIVersion, Kind: owner.Kind}}
	err := c.Get(c.ctx, types.NamespacedName{Namespace: namespace, Name: owner.Name}, found)
	return !apierrors.IsNotFound(err) && (err != nil || found.UID == owner.UID)
}
