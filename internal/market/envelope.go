package market

import (
	"crypto/hpke"
	"crypto/sha256"
	"encoding/binary"
	"errors"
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

// termsRecord is the content of the inner envelope, big-endian. It has room for
// every offer, so its size says nothing about the terms.
type termsRecord struct {
	Cost       Money
	Epsilon    float64
	Samples    uint32
	OfferCount uint8
	Offers     [MaxOffers]Offer
}

var errInner = errors.New("the sealed terms are malformed")

func encodeTerms(t Terms) ([]byte, error) {
	record := termsRecord{Cost: t.Cost, Epsilon: t.Epsilon, Samples: uint32(t.Samples), OfferCount: uint8(len(t.Offers))}
	copy(record.Offers[:], t.Offers)
	return binary.Append(nil, binary.BigEndian, &record)
}

func decodeTerms(content []byte) (Terms, error) {
	var record termsRecord
	if !decodeExactly(content, &record) || record.OfferCount > MaxOffers {
		return Terms{}, errInner
	}
	offers := append([]Offer(nil), record.Offers[:record.OfferCount]...)
	return Terms{Cost: record.Cost, Epsilon: record.Epsilon, Samples: int(record.Samples), Offers: offers}, nil
}

// decodeExactly fills a fixed-size record, and reports whether data had just that size.
func decodeExactly(data []byte, record any) bool {
	size, err := binary.Decode(data, binary.BigEndian, record)
	return err == nil && size == len(data)
}
