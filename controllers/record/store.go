package record

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/controllers/child"
	"github.com/fedauction/fedauction/internal/tender"
	"github.com/fedauction/fedauction/workers/identity"
)

// +kubebuilder:rbac:groups="",namespace=fedauction-system,resources=secrets,verbs=get;list;watch;create;delete

// dataKey names a record's entry in its Secret, and its format.
const dataKey = "record.v1.json.gz"

// ErrTooLarge is returned for a record that no Secret can hold.
var ErrTooLarge = errors.New("it does not fit in the 1 MiB of a Secret")

// Store reads and writes records.
type Store struct {
	client    client.Client
	live      client.Reader
	namespace string

	// decoded maps a Secret's name to its record. Records never change, so it cannot go stale.
	decoded sync.Map
}

// NewStore returns a store in the operator's namespace. Its client reads from a cache; live does not.
func NewStore(cached client.Client, live client.Reader, namespace string) *Store {
	return &Store{client: cached, live: live, namespace: namespace}
}

// Load returns a job's records.
func (s *Store) Load(ctx context.Context, job *v1alpha1.FederatedJob) (Set, error) {
	// Records are made in the opposite order, so a later one is never seen without the earlier.
	var set Set
	var errs [4]error
	set.End, errs[0] = load[End](ctx, s, s.client, job)
	set.Award, errs[1] = load[Award](ctx, s, s.client, job)
	set.Tender, errs[2] = load[tender.Tender](ctx, s, s.client, job)
	set.Authority, errs[3] = load[identity.Authority](ctx, s, s.client, job)
	if set.Award != nil && set.Tender == nil || set.Tender != nil && set.Authority == nil {
		errs[0] = errors.Join(errs[0], fmt.Errorf("a record of job %s is missing from namespace %s", job.UID, s.namespace))
	}
	return set, errors.Join(errs[:]...)
}

// Record is any of a job's records.
type Record interface {
	identity.Authority | tender.Tender | Award | End
}

func secretName[T Record](job *v1alpha1.FederatedJob) string {
	var kind string
	switch any((*T)(nil)).(type) {
	case *identity.Authority:
		kind = "authority"
	case *tender.Tender:
		kind = "tender"
	case *Award:
		kind = "award"
	case *End:
		kind = "end"
	}
	return "job-" + string(job.UID) + "-" + kind
}

func load[T Record](ctx context.Context, s *Store, reader client.Reader, job *v1alpha1.FederatedJob) (*T, error) {
	name := secretName[T](job)
	if record, ok := s.decoded.Load(name); ok {
		return record.(*T), nil
	}
	var secret corev1.Secret
	if err := reader.Get(ctx, types.NamespacedName{Namespace: s.namespace, Name: name}, &secret); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	record := new(T)
	if err := decode(secret.Data, record); err != nil {
		return nil, fmt.Errorf("reading Secret %s: %w", name, err)
	}
	s.decoded.Store(name, record)
	return record, nil
}

// Put stores a record unless the job has one of its kind, and returns the one that stands.
func Put[T Record](ctx context.Context, s *Store, job *v1alpha1.FederatedJob, record *T) (*T, error) {
	data, err := encode(record)
	if err != nil {
		return nil, err
	}
	name := secretName[T](job)
	err = s.client.Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name, Labels: child.Labels(job, "record")},
		Type:       "fedauction.dev/record", Immutable: new(true), Data: data,
	})
	if apierrors.IsAlreadyExists(err) {
		if stored, loadErr := load[T](ctx, s, s.live, job); stored != nil || loadErr != nil {
			return stored, loadErr
		}
	}
	if err != nil {
		return nil, fmt.Errorf("storing %s: %w", name, err)
	}
	s.decoded.Store(name, record)
	return record, nil
}

// Forget deletes a record whose job is gone.
func (s *Store) Forget(ctx context.Context, secret *corev1.Secret) error {
	s.decoded.Delete(secret.Name)
	return client.IgnoreNotFound(s.client.Delete(ctx, secret))
}

func encode(record any) (map[string][]byte, error) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	if err := errors.Join(json.NewEncoder(packer).Encode(record), packer.Close()); err != nil {
		return nil, err
	}
	if packed.Len() > corev1.MaxSecretSize {
		return nil, ErrTooLarge
	}
	return map[string][]byte{dataKey: packed.Bytes()}, nil
}

func decode(data map[string][]byte, record any) error {
	packed, ok := data[dataKey]
	if !ok {
		return fmt.Errorf("it has no %s, so a newer release may have written it", dataKey)
	}
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return err
	}
	return json.NewDecoder(unpacker).Decode(record)
}
