package vertical

import (
	"context"
	"encoding/binary"
	"math/big"
	"slices"
	"sync"

	"github.com/fedauction/fedauction/internal/paillier"
)

// batchRows is the rows in a payload. It bounds memory, and lets the receiver
// start while the sender is still encrypting.
const batchRows = 2048

// contribute gives the key holder this member's part of XᵀX and Xᵀy, and returns
// the part that needs no other member. Of any two members the earlier encrypts its
// rows and the later sums them, so the owner never holds a party's rows in any form.
func (m *member) contribute(ctx context.Context) (own []int64, err error) {
	key := m.keys.paillier
	packing, err := key.NewPacking(sumSlotBits(len(m.train)))
	if err != nil {
		return nil, err
	}
	later, encryptions := m.names[m.index+1:], len(m.test)+len(m.block.train)
	if len(later) > 0 {
		encryptions += len(m.train)
	}
	m.encrypter = key.NewEncrypter(encryptions)
	if len(later) > 0 {
		if err := m.sendRows(ctx, packing, later); err != nil {
			return nil, err
		}
	}

	var message sums
	for earlier := range m.index {
		cross, err := m.crossSums(ctx, packing, earlier)
		if err != nil {
			return nil, err
		}
		message.Cross = append(message.Cross, slices.Concat(cross...)...)
	}
	if own, err = m.block.ownSums(ctx); err != nil {
		return nil, err
	}
	if message.Own, err = binary.Append(nil, binary.BigEndian, own); err != nil {
		return nil, err
	}
	if m.session.Final {
		message.Mean, message.Deviation = m.block.mean, m.block.deviation
	}
	return own, m.holder.sendValue(ctx, KeyHolder, topicSums, message)
}

// sendRows sends each training row, packed into as few ciphertexts as hold it.
func (m *member) sendRows(ctx context.Context, packing paillier.Packing, to []string) error {
	packs := packing.Plaintexts(len(m.block.train))
	for first := 0; first < len(m.train); first += batchRows {
		batch := make([]paillier.Ciphertext, packs*min(batchRows, len(m.train)-first))
		err := each(ctx, len(batch), func(i int) (err error) {
			columns := m.block.train[i%packs*packing.Slots():]
			batch[i], err = m.encryptPacked(packing, rowOf(columns[:min(len(columns), packing.Slots())], first+i/packs))
			return err
		})
		if err != nil {
			return err
		}
		if err := m.rowsChannel(m.index).send(ctx, numbered(topicRows, first), slices.Concat(batch...), to...); err != nil {
			return err
		}
	}
	return nil
}

func (m *member) encryptPacked(packing paillier.Packing, values []int64) (paillier.Ciphertext, error) {
	plaintext, err := packing.Pack(values)
	if err != nil {
		return nil, err
	}
	return m.encrypter.Encrypt(plaintext)
}

// crossSums returns the encrypted sums of products of an earlier member's columns
// with this one's, in the order of sums.Cross.
func (m *member) crossSums(ctx context.Context, packing paillier.Packing, earlier int) ([]paillier.Ciphertext, error) {
	key, sender, width := m.keys.paillier, m.names[earlier], len(m.block.train)
	packs := packing.Plaintexts(blockWidth(earlier, m.columns[earlier]))
	totals, err := m.zeros(ctx, packs*width)
	if err != nil {
		return nil, err
	}
	locks := make([]sync.Mutex, packs)
	for first := 0; first < len(m.train); first += batchRows {
		rows := min(batchRows, len(m.train)-first)
		batch, err := m.receiveCiphertexts(ctx, m.rowsChannel(earlier), sender, numbered(topicRows, first), rows*packs)
		if err != nil {
			return nil, err
		}
		err = inSpans(ctx, rows, spanRows, func(from, to int) error {
			values := make([][]int64, width)
			for i, column := range m.block.train {
				values[i] = column[first+from : first+to]
			}
			for pack := range packs {
				bases := make([]paillier.Ciphertext, to-from)
				for i := range bases {
					bases[i] = batch[(from+i)*packs+pack]
				}
				partial, err := key.Combine(bases, values, trainValueBits(len(m.train)))
				if err == nil {
					locks[pack].Lock()
					err = addTo(key, totals[pack*width:], partial)
					locks[pack].Unlock()
				}
				if err != nil {
					return &PeerError{sender, topicRows, err}
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return totals, nil
}

// zeros returns fresh encryptions of zero. A sum that starts from one cannot be
// linked to the ciphertexts that went into it.
func (m *member) zeros(ctx context.Context, count int) ([]paillier.Ciphertext, error) {
	zeros := make([]paillier.Ciphertext, count)
	return zeros, each(ctx, count, func(i int) (err error) {
		zeros[i], err = m.encrypter.Encrypt(new(big.Int))
		return err
	})
}

func addTo(key *paillier.PublicKey, totals, terms []paillier.Ciphertext) error {
	for i, term := range terms {
		sum, err := key.Add(totals[i], term)
		if err != nil {
			return err
		}
		totals[i] = sum
	}
	return nil
}

func (m *member) receiveCiphertexts(ctx context.Context, c channel, from, topic string, count int) ([]paillier.Ciphertext, error) {
	payload, err := c.receive(ctx, from, topic)
	if err != nil {
		return nil, err
	}
	ciphertexts, ok := splitCiphertexts(m.keys.paillier, payload, count)
	if !ok {
		return nil, malformed(from, topic)
	}
	return ciphertexts, nil
}
