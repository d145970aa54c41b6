package market

import (
	"crypto/hpke"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

// Binding is everything that a seal consents to. A sealed bid opens under no other.
type Binding struct {
	Bid ID `json:"bid"`
	// Source is the canonical text of the bid's data source.
	Source string `json:"source"`
	JobUID string `json:"jobUID"`
	// JobDigest is the hash of the job's immutable spec.
	JobDigest [32]byte `json:"jobDigest"`
	// Ceiling, unless 0, bounds the bid's ε and offers. Source must state it too, for the seal to cover it.
	Ceiling float64 `json:"ceiling,omitempty"`
}

// header is the clear part of a sealed bid: hashes of the key and of the binding.
// Both envelopes authenticate it, so a mismatch can be named with confidence.
type header struct {
	Key, Bid, Source, JobUID, JobDigest [sha256.Size]byte
}

func newHeader(key *PublicKey, b Binding) header {
	return header{
		Key:       key.id,
		Bid:       sha256.Sum256(joinFields([]byte(b.Bid.Namespace), []byte(b.Bid.Name))),
		Source:    sha256.Sum256([]byte(b.Source)),
		JobUID:    sha256.Sum256([]byte(b.JobUID)),
		JobDigest: b.JobDigest,
	}
}

func (h header) bytes() []byte {
	return slices.Concat(h.Key[:], h.Bid[:], h.Source[:], h.JobUID[:], h.JobDigest[:])
}

// envelope is the HPKE label of one of a bid's two layers (RFC 9180, base mode).
type envelope string

const (
	outerEnvelope envelope = "fedauction sealed bid v1 outer"
	innerEnvelope envelope = "fedauction sealed bid v1 inner"
)

func (e envelope) seal(key hpke.PublicKey, h header, content []byte) ([]byte, error) {
	return hpke.Seal(key, hpke.HKDFSHA256(), hpke.AES256GCM(), append([]byte(e), h.bytes()...), content)
}

func (e envelope) open(key hpke.PrivateKey, h header, sealed []byte) ([]byte, error) {
	return hpke.Open(key, hpke.HKDFSHA256(), hpke.AES256GCM(), append([]byte(e), h.bytes()...), sealed)
}

// termsRecord starts the content of the inner envelope, big-endian, and a float64 for
// each of the job's named attributes follows. It has room for every offer, so the
// size says nothing about the terms.
type termsRecord struct {
	Cost       Money
	Epsilon    float64
	Samples    uint32
	OfferCount uint8
	Offers     [MaxOffers]Offer
}

var errInner = errors.New("the sealed terms are malformed")

func encodeTerms(t Terms, names []string) ([]byte, error) {
	record := termsRecord{Cost: t.Cost, Epsilon: t.Epsilon, Samples: uint32(t.Samples), OfferCount: uint8(len(t.Offers))}
	copy(record.Offers[:], t.Offers)
	content, err := binary.Append(nil, binary.BigEndian, &record)
	for _, name := range names {
		content = binary.BigEndian.AppendUint64(content, math.Float64bits(t.Attributes[name]))
	}
	return content, err
}

func decodeTerms(content []byte, names []string) (Terms, error) {
	var record termsRecord
	values := make([]float64, len(names))
	size, err := binary.Decode(content, binary.BigEndian, &record)
	if err != nil || record.OfferCount > MaxOffers || !decodeExactly(content[size:], values) {
		return Terms{}, errInner
	}
	offers := append([]Offer(nil), record.Offers[:record.OfferCount]...)
	terms := Terms{Cost: record.Cost, Epsilon: record.Epsilon, Samples: int(record.Samples), Offers: offers}
	if len(names) > 0 {
		terms.Attributes = make(map[string]float64, len(names))
	}
	for i, name := range names {
		terms.Attributes[name] = values[i]
	}
	return terms, nil
}

// decodeExactly fills a fixed-size record, and reports whether data had just that size.
func decodeExactly(data []byte, record any) bool {
	size, err := binary.Decode(data, binary.BigEndian, record)
	return err == nil && size == len(data)
}
