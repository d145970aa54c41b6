package record

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fedauction/fedauction/internal/market"
)

const (
	// KeySecret holds the installation's auction key. Nothing owns it, so it outlives an uninstall.
	KeySecret = "fedauction-auction-key"
	keyEntry  = "key"
	keyBits   = 3072
)

// AuctionKey returns the installation's key, and makes it on first start.
func (s *Store) AuctionKey(ctx context.Context) (*market.Key, error) {
	var secret corev1.Secret
	name := types.NamespacedName{Namespace: s.namespace, Name: KeySecret}
	err := s.live.Get(ctx, name, &secret)
	if apierrors.IsNotFound(err) {
		// Another replica may get there first, so the key is read back.
		if err = client.IgnoreAlreadyExists(s.createKey(ctx)); err == nil {
			err = s.live.Get(ctx, name, &secret)
		}
	}
	var key *market.Key
	if err == nil {
		key, err = market.ParseKey(secret.Data[keyEntry])
	}
	if err != nil {
		return nil, fmt.Errorf("the auction key in Secret %s: %w", name, err)
	}
	return key, nil
}

func (s *Store) createKey(ctx context.Context) error {
	key, err := market.GenerateKey(keyBits)
	if err != nil {
		return err
	}
	text, err := key.MarshalText()
	if err != nil {
		return err
	}
	return s.client.Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: KeySecret},
		Type:       "fedauction.dev/auction-key", Data: map[string][]byte{keyEntry: text},
	})
}
