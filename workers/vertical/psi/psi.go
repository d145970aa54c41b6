// Package psi turns ids into tags that a third party can intersect without
// learning an id (Kamara, Mohassel, Raykova and Sadeghian, "Scaling private set
// intersection to billion-element sets", 2014).
//
// A tag is the output of the oblivious pseudorandom function of RFC 9497 on
// ristretto255. The Issuer has its key and tags its own ids directly. The others
// get their tags by a Query, which shows the issuer only how many ids they have.
// Whoever compares tags must not have the key, and the issuer must not see the
// tags of others.
package psi

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/cloudflare/circl/group"
	"github.com/cloudflare/circl/oprf"
)

const (
	// ElementSize is the bytes that each id takes in a request or a response.
	ElementSize = 32
	// TagSize makes a false match among 2²⁴ tags less likely than 2⁻⁸⁰.
	TagSize = 16
)

// Tag stands for an id, under one issuer.
type Tag [TagSize]byte

// ErrMalformed means that a request or a response is not a list of group elements.
var ErrMalformed = errors.New("the blinded ids are malformed")

// Issuer holds the key of the tags. It is safe for concurrent use.
type Issuer struct{ server oprf.Server }

// NewIssuer returns an issuer with a fresh key, whose tags cannot be linked to any other's.
func NewIssuer() (*Issuer, error) {
	key, err := oprf.GenerateKey(oprf.SuiteRistretto255, rand.Reader)
	if err != nil {
		return nil, fmt.Errorf("making the key that tags ids: %w", err)
	}
	return &Issuer{oprf.NewServer(oprf.SuiteRistretto255, key)}, nil
}

// Tags returns the tags of the issuer's own ids.
func (i *Issuer) Tags(ids []string) ([]Tag, error) {
	tags := make([]Tag, len(ids))
	for at, id := range ids {
		output, err := i.server.FullEvaluate([]byte(id))
		if err != nil {
			return nil, fmt.Errorf("tagging an id: %w", err)
		}
		tags[at] = Tag(output)
	}
	return tags, nil
}

// Respond answers a request, or any whole elements of one. It may be hostile.
func (i *Issuer) Respond(request []byte) ([]byte, error) {
	elements, err := decode(request)
	if err != nil {
		return nil, err
	}
	evaluation, err := i.server.Evaluate(&oprf.EvaluationRequest{Elements: elements})
	if err != nil {
		return nil, fmt.Errorf("tagging blinded ids: %w", err)
	}
	return encode(evaluation.Elements)
}

// Query is a request for tags, with the secrets that turn its response into them.
type Query struct{ blinds *oprf.FinalizeData }

// NewQuery blinds one or more ids, and returns the request to send to the issuer.
func NewQuery(ids []string) (query *Query, request []byte, err error) {
	inputs := make([][]byte, len(ids))
	for at, id := range ids {
		inputs[at] = []byte(id)
	}
	blinds, blinded, err := oprf.NewClient(oprf.SuiteRistretto255).Blind(inputs)
	if err != nil {
		return nil, nil, fmt.Errorf("blinding ids: %w", err)
	}
	request, err = encode(blinded.Elements)
	return &Query{blinds}, request, err
}

// Tags returns the tag of each id. The response may be hostile.
func (q *Query) Tags(response []byte) ([]Tag, error) {
	elements, err := decode(response)
	if err != nil {
		return nil, err
	}
	outputs, err := oprf.NewClient(oprf.SuiteRistretto255).Finalize(q.blinds, &oprf.Evaluation{Elements: elements})
	if err != nil {
		return nil, ErrMalformed
	}
	tags := make([]Tag, len(outputs))
	for at, output := range outputs {
		tags[at] = Tag(output)
	}
	return tags, nil
}

func encode(elements []group.Element) ([]byte, error) {
	encoded := make([]byte, 0, len(elements)*ElementSize)
	for _, element := range elements {
		b, err := element.MarshalBinaryCompress()
		if err != nil {
			return nil, fmt.Errorf("writing a blinded id: %w", err)
		}
		encoded = append(encoded, b...)
	}
	return encoded, nil
}

func decode(encoded []byte) ([]group.Element, error) {
	var elements []group.Element
	for b := range slices.Chunk(encoded, ElementSize) {
		element := group.Ristretto255.NewElement()
		if len(b) != ElementSize || element.UnmarshalBinary(b) != nil || element.IsIdentity() {
			return nil, ErrMalformed
		}
		elements = append(elements, element)
	}
	return elements, nil
}
