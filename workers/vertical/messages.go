package vertical

import (
	"slices"

	"github.com/fedauction/fedauction/internal/paillier"
	"github.com/fedauction/fedauction/workers/vertical/psi"
)

// The topics, in the order of a session. All to and from the key holder are
// sealed, but for the first.
const (
	topicBlinded = "blinded" // party to owner: a psi request
	topicIssued  = "issued"  // owner to party: its response
	topicKey     = "key"     // member to key holder: an HPKE encapsulation
	topicHello   = "hello"   // member to key holder
	topicMatch   = "match"   // key holder to member
	topicReady   = "ready"   // member to key holder: its columns that vary in training
	topicStart   = "start"   // key holder to member: nobody is to be dropped
	topicRows    = "rows"    // member to each later one: encrypted training rows
	topicSums    = "sums"    // member to key holder
	topicWeights = "weights" // key holder to member: encrypted weights of its columns
	topicShares  = "shares"  // party to owner: its encrypted share of each test row's score
	topicScores  = "scores"  // owner to key holder: encrypted scores and labels, shuffled
	topicResult  = "result"  // key holder to owner
)

// reply is every message from the key holder.
type reply[T any] struct {
	Refusal *refusal
	Body    T
}

// entry is a row as the key holder sees it: its tag, and then 1 for a test row or 0.
type entry [psi.TagSize + 1]byte

type hello struct {
	Entries []byte // in increasing order, which hides the order of the file
	Columns []string
	Varying int    // columns that are not constant in the whole table
	State   []byte // from the owner only
}

type match struct {
	Common  []byte // 1 for each entry that every member has, else 0
	Columns []int  // of each member
	Secret  []byte // for parties only: it seals the rows that they send each other
}

type sums struct {
	// Own is the lower triangle of the member's block times itself, as big-endian int64.
	Own []byte
	// Cross has a ciphertext for each earlier member, each plaintext of a packed
	// row of that member, and each column of this one, nested in that order.
	Cross []byte
	// Mean and Deviation are sent only in the final session.
	Mean, Deviation []float64
}

// splitCiphertexts reports false unless the payload is exactly count ciphertexts long.
func splitCiphertexts(key *paillier.PublicKey, payload []byte, count int) ([]paillier.Ciphertext, bool) {
	if len(payload) != count*key.CiphertextSize() {
		return nil, false
	}
	return slices.Collect(slices.Chunk(paillier.Ciphertext(payload), key.CiphertextSize())), true
}
