package protocol

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"errors"
	"fmt"
	"strings"
)

// Confirmation is a real client's word, before its first round, on whether its data can be used.
type Confirmation struct {
	// Fit is set if the data fits the schema.
	Fit bool `json:"fit"`
	// Rows is the number of records plus noise that is charged to the client's ε.
	Rows int `json:"rows,omitempty"`
	// Proof shows the operator that the worker said this, and carries the cause of a misfit past
	// the aggregator, which cannot read it.
	Proof []byte `json:"proof,omitempty"`
}

// The reasons for dropping a client, as the job's owner sees them.
const (
	ReasonMisfit = "its data cannot be read or does not fit the schema"
	ReasonShort  = "its noisy row count is far short of the samples that it declared"
	ReasonNoShow = "its worker did not start in time"
)

// Unfit returns why a confirmation, which may be nil, disqualifies a client, or "" if it does not.
func (p Plan) Unfit(c Contract, confirmation *Confirmation) string {
	switch {
	case confirmation == nil:
		return ""
	case !confirmation.Fit:
		return ReasonMisfit
	case p.Vertical == nil && confirmation.Rows < c.Samples && p.Short(c, confirmation.Rows):
		return ReasonShort
	}
	return ""
}

// causeSize is the size that every cause is cut or padded to, so that its length tells nothing.
const causeSize = 768

// MaxProof bounds a confirmation's proof.
const MaxProof = causeSize + 64

// Pact is a secret that the operator shares with one client's worker. It lets each trust what the
// aggregator passes on from the other.
type Pact [32]byte

func (p Pact) aead() cipher.AEAD {
	block, _ := aes.NewCipher(p[:]) // The key has a valid size.
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

func (c Confirmation) claim() []byte {
	return fmt.Appendf(nil, "fedauction confirmation v1/%t/%d", c.Fit, c.Rows)
}

// Prove returns the confirmation with its proof. The cause is for a misfit only.
func (p Pact) Prove(c Confirmation, cause string) Confirmation {
	var padded []byte
	if !c.Fit {
		padded = make([]byte, causeSize)
		copy(padded, cause)
	}
	c.Proof = p.aead().Seal(nil, nil, padded, c.claim())
	return c
}

// Verify checks a confirmation's proof, and returns the cause of a misfit.
func (p Pact) Verify(c Confirmation) (cause string, err error) {
	padded, err := p.aead().Open(nil, nil, c.Proof, c.claim())
	if err != nil {
		return "", errors.New("the confirmation is not the worker's")
	}
	return strings.ToValidUTF8(string(bytes.TrimRight(padded, "\x00")), ""), nil
}

func grantClaim(epsilon float64) []byte { return fmt.Appendf(nil, "fedauction grant v1/%x", epsilon) }

// Grant returns the proof that the operator agreed an ε with the client.
func (p Pact) Grant(epsilon float64) []byte { return p.aead().Seal(nil, nil, nil, grantClaim(epsilon)) }

// Granted checks such a proof.
func (p Pact) Granted(epsilon float64, grant []byte) bool {
	_, err := p.aead().Open(nil, nil, grant, grantClaim(epsilon))
	return err == nil
}
