package psi

import (
	"bytes"
	"errors"
	"slices"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ask(t testing.TB, ids ...string) (*Query, []byte) {
	query, request, err := NewQuery(ids)
	if err != nil {
		t.Fatal(err)
	}
	return query, request
}

func TestTagsMatchOnlyForOneIDAndIssuer(t *testing.T) {
	issuer := must(NewIssuer())
	own := must(issuer.Tags([]string{"ann", "bob"}))
	query, request := ask(t, "cyd", "bob", "bob")
	got := must(query.Tags(must(issuer.Respond(request))))
	if slices.Contains(own, got[0]) || got[1] != own[1] || got[2] != own[1] || own[0] == own[1] {
		t.Errorf("got %x beside %x", got, own)
	}
	if bytes.Equal(request[ElementSize:2*ElementSize], request[2*ElementSize:]) {
		t.Error("an id is blinded in the same way twice")
	}
	if must(must(NewIssuer()).Tags([]string{"ann"}))[0] == own[0] {
		t.Error("two issuers give the same tag")
	}
}

func FuzzElements(f *testing.F) {
	issuer := must(NewIssuer())
	query, request := ask(f, "ann")
	for _, seed := range [][]byte{nil, request, request[1:], slices.Repeat(request, 2), make([]byte, ElementSize), bytes.Repeat([]byte{0xff}, ElementSize)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if response, err := issuer.Respond(data); !errors.Is(err, ErrMalformed) && len(response) != len(data) {
			t.Errorf("%d bytes got %d and %v", len(data), len(response), err)
		}
		if tags, err := query.Tags(data); !errors.Is(err, ErrMalformed) && (len(tags) != 1 || len(data) != ElementSize) {
			t.Errorf("%d bytes gave %d tags and %v", len(data), len(tags), err)
		}
	})
}
