package market

import (
	"crypto/hpke"
	"crypto/sha256"

	"github.com/fedauction/fedauction/internal/paillier"
)

// KeyHolder decrypts one number per bid, and opens terms only as the auction
// reaches them. It cannot remove an outer envelope.
type KeyHolder struct {
	keyID    [sha256.Size]byte
	paillier *paillier.PrivateKey
	inner    hpke.PrivateKey
}

// enter decrypts a bid's weighted sum. A sum that no terms could give gets no
// answer of its own, which would tell its sender something about a plaintext: it
// takes its place like any other, and is refused if the auction gets that far.
func (h *KeyHolder) enter(bid scoredBid, names []string) (entry, error) {
	sum, err := h.paillier.Decrypt(bid.sum)
	if err != nil {
		return entry{}, errScore
	}
	header, inner := bid.header, bid.inner
	open := func() (Terms, error) {
		content, err := innerEnvelope.open(h.inner, header, inner)
		if err != nil {
			return Terms{}, errInner
		}
		return decodeTerms(content, names)
	}
	return entry{client: bid.client, sum: sum, open: open}, nil
}
