package integration

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/controllers/keyring"
	"github.com/fedauction/fedauction/controllers/record"
	"github.com/fedauction/fedauction/test/harness"
)

func TestRecordLargerThanASecretIsStoredOnceAndWhole(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t, "records", nil)
	job := &v1alpha1.FederatedJob{ObjectMeta: metav1.ObjectMeta{Namespace: "lab", Name: "large", UID: "uid"}}
	store := func() *record.Store { return record.NewStore(cluster, cluster, namespace) }
	var fields [2]record.Field
	for i := range fields {
		// Random text, like a seal, does not compress: this takes two Secrets.
		for range 50 {
			seal := make([]byte, 24<<10)
			_, _ = rand.Read(seal)
			fields[i].Bids = append(fields[i].Bids, record.Pinned{Spec: v1alpha1.BidSpec{Sealed: base64.StdEncoding.EncodeToString(seal)}})
		}
		stands, err := record.Put(t.Context(), store(), job, 1, &fields[i])
		if harness.Must(t, err); !reflect.DeepEqual(*stands, fields[0]) {
			t.Fatalf("after write %d the first record does not stand", i+1)
		}
	}

	var secrets corev1.SecretList
	harness.Must(t, cluster.List(t.Context(), &secrets, client.InNamespace(namespace)))
	if len(secrets.Items) < 3 {
		t.Fatalf("the record and its rival's parts take %d Secrets", len(secrets.Items))
	}
	harness.Must(t, store().Forget(t.Context(), job, secrets.Items[1:]))
	if _, err := record.Get[record.Field](t.Context(), store(), job, 1); !strings.Contains(fmt.Sprint(err), "reading a part of") {
		t.Errorf("a record without its parts gives %v", err)
	}
}

func TestDamagedKeySecretIsReportedAndNeverReplaced(t *testing.T) {
	t.Parallel()
	for want, data := range map[string]map[string]string{
		"holds no key": nil, "entry key-1": {"key-1": "damaged"}, "which is not key-N": {"backup": ""},
	} {
		namespace := cluster.Namespace(t, "keys", nil)
		cluster.Add(t, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: keyring.Secret}, StringData: data})
		if _, err := keyring.New(cluster, cluster, namespace).Ensure(t.Context()); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
