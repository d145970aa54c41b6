package record

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/controllers/child"
	"github.com/fedauction/fedauction/internal/market"
)

// A seal is consent to one job. Clear terms have no such tie, so a job that is deleted and applied
// again would spend their ε again. A spend record stands in for the seal: it goes by names and data,
// and is kept after both job and bid are gone, since GitOps tools re-create them together.

// ErrSpent refuses clear terms that an earlier job of the same name has used.
var ErrSpent = errors.New("an earlier job of this name has spent this bid's ε; to spend it again on purpose, rename the bid or the job")

const spendKey = "job-uid.v1"

func (s *Store) spend(job *v1alpha1.FederatedJob, bid market.ID, data v1alpha1.DataSource) *corev1.Secret {
	key, _ := json.Marshal([]any{job.Namespace, job.Name, bid, data}) // It holds only strings.
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: s.namespace, Name: fmt.Sprintf("spent-%.16x", sha256.Sum256(key)),
			Labels:      labels.Merge(child.Ours(), labels.Set{v1alpha1.LabelComponent: "spend"}),
			Annotations: map[string]string{v1alpha1.LabelJob: job.Name, v1alpha1.LabelBid: bid.String()},
		},
		Type: "fedauction.dev/spend", Immutable: new(true), Data: map[string][]byte{spendKey: []byte(job.UID)},
	}
}

// Spend notes that a job may spend the ε of clear terms.
func (s *Store) Spend(ctx context.Context, job *v1alpha1.FederatedJob, bid market.ID, data v1alpha1.DataSource) error {
	return client.IgnoreAlreadyExists(s.client.Create(ctx, s.spend(job, bid, data)))
}

// SpentElsewhere reports whether another job has noted that.
func (s *Store) SpentElsewhere(ctx context.Context, job *v1alpha1.FederatedJob, bid market.ID, data v1alpha1.DataSource) (bool, error) {
	var stored corev1.Secret
	err := s.client.Get(ctx, client.ObjectKeyFromObject(s.spend(job, bid, data)), &stored)
	return err == nil && string(stored.Data[spendKey]) != string(job.UID), client.IgnoreNotFound(err)
}

// Unspend takes back a job's note, for a client that has released nothing.
func (s *Store) Unspend(ctx context.Context, job *v1alpha1.FederatedJob, bid market.ID, data v1alpha1.DataSource) error {
	var stored corev1.Secret
	err := s.client.Get(ctx, client.ObjectKeyFromObject(s.spend(job, bid, data)), &stored)
	if err == nil && string(stored.Data[spendKey]) == string(job.UID) {
		err = s.client.Delete(ctx, &stored, client.Preconditions{UID: &stored.UID})
	}
	return client.IgnoreNotFound(err)
}
