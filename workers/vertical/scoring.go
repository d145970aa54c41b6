package vertical

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/fedauction/fedauction/internal/paillier"
)

// shares waits for the encrypted weights of the member's columns, and returns its
// encrypted share of each test row's score. They are not randomised afresh.
func (m *member) shares(ctx context.Context) ([]paillier.Ciphertext, error) {
	payload, err := await[[]byte](ctx, m, topicWeights)
	if err != nil {
		return nil, err
	}
	weights, ok := splitCiphertexts(m.keys.paillier, payload, len(m.block.test))
	if !ok {
		return nil, malformed(KeyHolder, topicWeights)
	}
	shares := make([]paillier.Ciphertext, len(m.test))
	return shares, inSpans(ctx, len(shares), spanRows, func(from, to int) error {
		rows := make([][]int64, to-from)
		for i := range rows {
			rows[i] = rowOf(m.block.test, from+i)
		}
		span, err := m.keys.paillier.Combine(weights, rows, testValueBits)
		if err != nil {
			return &PeerError{KeyHolder, topicWeights, err}
		}
		copy(shares[from:], span)
		return nil
	})
}

// sendShares is a party's part in the evaluation.
func (m *member) sendShares(ctx context.Context) error {
	shares, err := m.shares(ctx)
	if err != nil {
		return err
	}
	for first := 0; first < len(shares); first += batchRows {
		batch, err := m.zeros(ctx, min(batchRows, len(shares)-first))
		if err != nil {
			return err
		}
		if err := addTo(m.keys.paillier, batch, shares[first:][:len(batch)]); err != nil {
			return err
		}
		if err := m.plain.send(ctx, numbered(topicShares, first), slices.Concat(batch...), Owner); err != nil {
			return err
		}
	}
	return nil
}

// sendScores is the owner's part in the evaluation: it adds up the shares, and
// hands the key holder the scores with their labels in a secret order.
func (m *member) sendScores(ctx context.Context) error {
	scores, err := m.shares(ctx)
	if err != nil {
		return err
	}
	for _, party := range m.names[1:] {
		for first := 0; first < len(scores); first += batchRows {
			batch, err := m.receiveCiphertexts(ctx, m.plain, party, numbered(topicShares, first), min(batchRows, len(scores)-first))
			if err != nil {
				return err
			}
			if err := addTo(m.keys.paillier, scores[first:], batch); err != nil {
				return &PeerError{party, topicShares, err}
			}
		}
	}
	packed, err := m.shuffle(ctx, scores)
	if err != nil {
		return err
	}
	return m.holder.send(ctx, topicScores, slices.Concat(packed...), KeyHolder)
}

// shuffle packs the scores in a secret order. Adding the encrypted labels also
// randomises each ciphertext afresh.
func (m *member) shuffle(ctx context.Context, scores []paillier.Ciphertext) ([]paillier.Ciphertext, error) {
	packing, err := m.keys.paillier.NewPacking(scoreSlotBits)
	if err != nil {
		return nil, err
	}
	order := rand.New(rand.NewChaCha8([secretSize]byte(newSecret()))).Perm(len(scores))
	packed := make([]paillier.Ciphertext, packing.Plaintexts(len(scores)))
	return packed, inSpans(ctx, len(order), packing.Slots(), func(from, to int) error {
		slots, labels := make([]paillier.Ciphertext, to-from), make([]int64, to-from)
		for i, row := range order[from:to] {
			slots[i], labels[i] = scores[row], int64(m.table.Labels[m.test[row]])
		}
		merged, err := packing.Merge(slots)
		if err != nil {
			return err
		}
		encryptedLabels, err := m.encryptPacked(packing, labels)
		if err != nil {
			return err
		}
		packed[from/packing.Slots()], err = m.keys.paillier.Add(merged, encryptedLabels)
		return err
	})
}
