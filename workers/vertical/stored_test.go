package vertical

import (
	"bytes"
	"os"
	"reflect"
	"slices"
	"testing"
)

// The files in testdata were written by the first release, with keys made for this test.
func TestStoredFormats(t *testing.T) {
	secret, public := must(os.ReadFile("testdata/keys-v1.json")), must(os.ReadFile("testdata/public-v1.json"))
	keys := must(ParseKeys(secret))
	if !bytes.Equal(must(keys.Marshal()), secret) || !bytes.Equal(must(keys.Public().Marshal()), public) ||
		!bytes.Equal(must(must(ParsePublicKeys(public)).Marshal()), public) {
		t.Error("the keys changed on the way")
	}

	sealed, next := must(os.ReadFile("testdata/state-v1.bin")), Session{Job: "job", FirstRound: 11}
	want := state{Round: 10, Bias: -0.25, Weights: map[string]map[string]float64{Owner: {"age": 0.5}, "lab": {"iron": -1.5}}}
	if got := must(openState(keys, next, sealed)); !reflect.DeepEqual(got, want) {
		t.Errorf("the state is %+v", got)
	}

	errorOf := func(_ any, err error) error { return err }
	wantError(t, errorOf(openState(keys, Session{Job: "other", FirstRound: 11}, sealed)), "another job")
	wantError(t, errorOf(openState(quickKeys(), next, sealed)), "another job")
	wantError(t, errorOf(openState(keys, next, sealed[:len(sealed)-1])), "damaged")
	wantError(t, errorOf(openState(keys, next, slices.Concat([]byte{2}, sealed[1:]))), "version 2")
	wantError(t, errorOf(openState(keys, Session{Job: "job", FirstRound: 21}, sealed)), "10 rounds behind it")
	wantError(t, errorOf(ParseKeys(public)), "not the key holder's secret keys")
	wantError(t, errorOf(ParseKeys([]byte(`{"version":2}`))), "version 2")
	wantError(t, errorOf(ParseKeys(must(quickKeys().Marshal()))), "at least 2048")
	wantError(t, errorOf(ParsePublicKeys(must(quickKeys().Public().Marshal()))), "at least 2048")
}

// A change to the split would make a running job test on rows that it has trained on.
func TestSplitIsStable(t *testing.T) {
	var test []string
	for _, id := range synthetic(30, 0)[Owner].IDs {
		if newSession().isTest(id) {
			test = append(test, id[len(id)-2:])
		}
	}
	if want := []string{"03", "04", "09"}; !slices.Equal(test, want) {
		t.Errorf("the test rows are %q", test)
	}
}
