// Package keyring keeps the installation's auction keys. New jobs publish the newest, and each job
// keeps the one that it published, so rotating leaves sealed bids valid.
package keyring

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fedauction/fedauction/internal/market"
)

const (
	// Secret holds the keys, as key-1, key-2 and so on. Nothing owns it, so it outlives an uninstall.
	Secret  = "fedauction-auction-key"
	keyBits = 3072
)

// Keyring is safe for concurrent use.
type Keyring struct {
	reader client.Reader
	writer client.Writer
	name   types.NamespacedName

	// byText and byFingerprint hold the keys that have been parsed.
	byText, byFingerprint sync.Map
}

// New returns the keyring in the operator's namespace. The reader must not be a cache.
func New(reader client.Reader, writer client.Writer, namespace string) *Keyring {
	return &Keyring{reader: reader, writer: writer, name: types.NamespacedName{Namespace: namespace, Name: Secret}}
}

// Ensure makes the first key unless there is one, and returns the newest.
func (k *Keyring) Ensure(ctx context.Context) (*market.Key, error) {
	key, err := k.Newest(ctx)
	if !apierrors.IsNotFound(err) {
		return key, err
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: k.name.Namespace, Name: Secret}, Type: "fedauction.dev/auction-key"}
	if err = add(secret, 1); err == nil {
		err = client.IgnoreAlreadyExists(k.writer.Create(ctx, secret)) // Another replica may get there first.
	}
	if err != nil {
		return nil, fmt.Errorf("making the auction key: %w", err)
	}
	return k.Newest(ctx)
}

// Rotate adds a key, and returns it.
func (k *Keyring) Rotate(ctx context.Context) (*market.Key, error) {
	secret, _, number, err := k.read(ctx)
	if err == nil {
		err = add(secret, number+1)
	}
	if err == nil {
		err = k.writer.Update(ctx, secret)
	}
	if err != nil {
		return nil, err
	}
	return k.Newest(ctx)
}

// Newest returns the key for a job that opens now.
func (k *Keyring) Newest(ctx context.Context) (*market.Key, error) {
	_, key, _, err := k.read(ctx)
	return key, err
}

// Find returns the key that a job published.
func (k *Keyring) Find(ctx context.Context, fingerprint string) (*market.Key, error) {
	key, ok := k.byFingerprint.Load(fingerprint)
	if !ok {
		if _, _, _, err := k.read(ctx); err != nil {
			return nil, err
		}
		if key, ok = k.byFingerprint.Load(fingerprint); !ok {
			return nil, fmt.Errorf("the job's auction key %s is not in Secret %s; restore it from its backup", fingerprint, k.name)
		}
	}
	return key.(*market.Key), nil
}

func (k *Keyring) read(ctx context.Context) (secret *corev1.Secret, newest *market.Key, highest int, err error) {
	secret = new(corev1.Secret)
	if err := k.reader.Get(ctx, k.name, secret); err != nil {
		return nil, nil, 0, fmt.Errorf("reading the auction key: %w", err)
	}
	for entry, text := range secret.Data {
		var number int
		if _, err := fmt.Sscanf(entry, "key-%d", &number); err != nil {
			return nil, nil, 0, fmt.Errorf("the Secret %s has the entry %s, which is not key-N", k.name, entry)
		}
		key, err := k.parse(text)
		if err != nil {
			return nil, nil, 0, fmt.Errorf("the Secret %s, entry %s: %w", k.name, entry, err)
		}
		if number > highest {
			newest, highest = key, number
		}
	}
	if newest == nil {
		return nil, nil, 0, fmt.Errorf("the Secret %s holds no key", k.name)
	}
	return secret, newest, highest, nil
}

func (k *Keyring) parse(text []byte) (*market.Key, error) {
	if key, ok := k.byText.Load(string(text)); ok {
		return key.(*market.Key), nil
	}
	key, err := market.ParseKey(text)
	if err == nil {
		k.byFingerprint.Store(key.Public().Fingerprint(), key)
		k.byText.Store(string(text), key)
	}
	return key, err
}

func add(secret *corev1.Secret, number int) error {
	key, err := market.GenerateKey(keyBits)
	if err != nil {
		return err
	}
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	secret.Data[fmt.Sprint("key-", number)], err = key.MarshalText()
	return err
}
