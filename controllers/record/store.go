package record

import (
	"context"
	"errors"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/internal/tender"
	"github.com/fedauction/fedauction/workers/identity"
)

// +kubebuilder:rbac:groups="",namespace=fedauction-system,resources=secrets,verbs=get;list;watch;create;update;delete

// Store reads and writes records.
type Store struct {
	client    client.Client
	live      client.Reader
	namespace string

	// decoded maps a Secret's name to its record. Only the leader writes records, so it cannot go
	// stale, and it covers the time that the cache takes to see a write.
	decoded sync.Map
}

// NewStore returns a store in the operator's namespace. Its client reads from a cache; live does not.
func NewStore(cached client.Client, live client.Reader, namespace string) *Store {
	return &Store{client: cached, live: live, namespace: namespace}
}

// Record is any of a job's records.
type Record interface {
	identity.Authority | tender.Tender | tender.Call | Field | Award | Session | Ledger | End
}

// placeOf returns the Secret of a record. Only the records of auctions and sessions have a number.
func placeOf[T Record](job *v1alpha1.FederatedJob, number int) place {
	p := place{job: job, component: Decision}
	switch any((*T)(nil)).(type) {
	case *identity.Authority:
		p.name = "authority"
	case *tender.Tender:
		p.name = "tender"
	case *tender.Call:
		p.name = fmt.Sprint("call-", number)
	case *Field:
		p.name, p.component = fmt.Sprint("field-", number), Bulk
	case *Award:
		p.name = fmt.Sprint("award-", number)
	case *Session:
		p.name = fmt.Sprint("session-", number)
	case *Ledger:
		p.name, p.component = "ledger", componentLedger
	case *End:
		p.name = "end"
	}
	p.name = "job-" + string(job.UID) + "-" + p.name
	return p
}

// Load returns a job's records, except for the fields of its auctions.
func (s *Store) Load(ctx context.Context, job *v1alpha1.FederatedJob) (set Set, err error) {
	// The end is read first and the rest in the order of their making, so the set is never missing
	// something that a record in it rests on.
	if set.End, err = Get[End](ctx, s, job, 0); err != nil {
		return set, err
	}
	if set.Authority, err = Get[identity.Authority](ctx, s, job, 0); err == nil && set.Authority != nil {
		set.Tender, err = Get[tender.Tender](ctx, s, job, 0)
	}
	if err != nil || set.Tender == nil {
		return set, err
	}
	for call := new(tender.FirstCall()); call != nil; {
		set.Calls = append(set.Calls, call)
		award, err := Get[Award](ctx, s, job, len(set.Calls))
		if err == nil && award != nil {
			set.Awards = append(set.Awards, award)
			call, err = Get[tender.Call](ctx, s, job, len(set.Calls)+1)
		}
		if err != nil {
			return set, err
		}
		if award == nil {
			break
		}
	}
	ledger, err := Get[Ledger](ctx, s, job, 0)
	if set.End != nil {
		set.Ledger = set.End.Ledger
	} else if ledger != nil {
		set.Ledger = *ledger
	}
	return set, err
}

// Get returns a record, or nil if the job has none of the kind and number.
func Get[T Record](ctx context.Context, s *Store, job *v1alpha1.FederatedJob, number int) (*T, error) {
	return get[T](ctx, s, s.client, placeOf[T](job, number))
}

func get[T Record](ctx context.Context, s *Store, reader client.Reader, p place) (*T, error) {
	if record, ok := s.decoded.Load(p.name); ok {
		return record.(*T), nil
	}
	record := new(T)
	if found, err := s.read(ctx, reader, p, record); !found {
		return nil, err
	}
	if p.component == Bulk {
		return record, nil
	}
	known, _ := s.decoded.LoadOrStore(p.name, record)
	return known.(*T), nil
}

// PeekAuthority returns a job's authority, or nil, and remembers nothing. It is for a deleted job,
// whose records Get could bring back while Forget removes them.
func (s *Store) PeekAuthority(ctx context.Context, job *v1alpha1.FederatedJob) (*identity.Authority, error) {
	authority := new(identity.Authority)
	if found, err := s.read(ctx, s.client, placeOf[identity.Authority](job, 0), authority); !found {
		return nil, err
	}
	return authority, nil
}

// Put stores a record unless the job has one of the kind and number, and returns the one that stands.
func Put[T Record](ctx context.Context, s *Store, job *v1alpha1.FederatedJob, number int, record *T) (*T, error) {
	p := placeOf[T](job, number)
	secret, err := s.prepare(ctx, p, record)
	if err == nil {
		secret.Immutable = new(true)
		err = s.client.Create(ctx, secret)
	}
	if apierrors.IsAlreadyExists(err) {
		if stored, getErr := get[T](ctx, s, s.live, p); stored != nil || getErr != nil {
			return stored, getErr
		}
	}
	if err != nil {
		return nil, fmt.Errorf("storing %s: %w", p.name, err)
	}
	if p.component != Bulk {
		s.decoded.Store(p.name, record)
	}
	return record, nil
}

// SaveLedger replaces a job's ledger.
func (s *Store) SaveLedger(ctx context.Context, job *v1alpha1.FederatedJob, ledger Ledger) error {
	p := placeOf[Ledger](job, 0)
	secret, err := s.prepare(ctx, p, ledger)
	if err == nil {
		if err = s.client.Update(ctx, secret); apierrors.IsNotFound(err) {
			err = s.client.Create(ctx, secret)
		}
	}
	if err != nil {
		return fmt.Errorf("storing %s: %w", p.name, err)
	}
	s.decoded.Store(p.name, &ledger)
	return nil
}

// Forget deletes the Secrets of a job that is gone. The authority goes first: without it Load finds
// nothing to settle, so a crash on the way cannot settle the job from half of its records.
func (s *Store) Forget(ctx context.Context, job *v1alpha1.FederatedJob, secrets []corev1.Secret) error {
	remove := func(name string) error {
		err := client.IgnoreNotFound(s.client.Delete(ctx, s.secret(place{job: job, name: name}, nil)))
		s.decoded.Delete(name)
		return err
	}
	if err := remove(placeOf[identity.Authority](job, 0).name); err != nil {
		return err
	}
	var errs []error
	for i := range secrets {
		errs = append(errs, remove(secrets[i].Name))
	}
	return errors.Join(errs...)
}
