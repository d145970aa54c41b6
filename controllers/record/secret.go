package record

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/controllers/child"
)

// The components of the Secrets that hold records.
const (
	// Decision is a record that changes what the controllers do.
	Decision = "record"
	// Bulk is data that is seldom read. The cache keeps only its name.
	Bulk            = "record-bulk"
	componentLedger = "record-ledger"
)

const (
	// dataKey names a record's entry in its Secret, and its format.
	dataKey = "record.v1.json.gz"
	// partsKey lists the Secrets that continue a record too large for one.
	partsKey = "parts"
	partSize = 900 << 10
)

// place is the Secret of a record.
type place struct {
	job             *v1alpha1.FederatedJob
	name, component string
}

func (s *Store) secret(p place, data []byte) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: p.name, Labels: child.Labels(p.job, p.component)},
		Type:       "fedauction.dev/record", Data: map[string][]byte{dataKey: data},
	}
}

// prepare returns the Secret that makes a record count, having stored any further parts. They are
// named by their content, so a rival's cannot be mixed in.
func (s *Store) prepare(ctx context.Context, p place, record any) (*corev1.Secret, error) {
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // The level is valid.
	if err := errors.Join(json.NewEncoder(packer).Encode(record), packer.Close()); err != nil {
		return nil, err
	}
	parts := slices.Collect(slices.Chunk(packed.Bytes(), partSize))
	head := s.secret(p, parts[0])
	for _, part := range parts[1:] {
		secret := s.secret(place{job: p.job, name: fmt.Sprintf("%s-%.8x", p.name, sha256.Sum256(part)), component: Bulk}, part)
		head.Data[partsKey], secret.Immutable = fmt.Appendln(head.Data[partsKey], secret.Name), new(true)
		if err := s.client.Create(ctx, secret); client.IgnoreAlreadyExists(err) != nil {
			return nil, err
		}
	}
	return head, nil
}

func (s *Store) read(ctx context.Context, reader client.Reader, p place, record any) (found bool, err error) {
	if p.component == Bulk {
		reader = s.live
	}
	var head corev1.Secret
	if err := reader.Get(ctx, types.NamespacedName{Namespace: s.namespace, Name: p.name}, &head); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	first, ok := head.Data[dataKey]
	if !ok {
		return false, fmt.Errorf("the Secret %s has no %s, so a newer release may have written it", p.name, dataKey)
	}
	parts := []io.Reader{bytes.NewReader(first)}
	for name := range strings.FieldsSeq(string(head.Data[partsKey])) {
		var part corev1.Secret
		if err := s.live.Get(ctx, types.NamespacedName{Namespace: s.namespace, Name: name}, &part); err != nil {
			return false, fmt.Errorf("reading a part of %s: %w", p.name, err)
		}
		parts = append(parts, bytes.NewReader(part.Data[dataKey]))
	}
	unpacker, err := gzip.NewReader(io.MultiReader(parts...))
	if err == nil {
		err = json.NewDecoder(unpacker).Decode(record)
	}
	if err != nil {
		return false, fmt.Errorf("reading the Secret %s: %w", p.name, err)
	}
	return true, nil
}
