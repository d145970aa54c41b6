package paillier

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
)

// ErrOverflow means that a value does not fit its slot, or that there are more
// values than slots.
var ErrOverflow = errors.New("the values do not fit the slots of a Paillier plaintext")

// Packing lays signed values side by side in one plaintext, as Σ value[i] × 2^(i·bits).
// Sums and multiples of such plaintexts work on every slot at once, as long as
// each slot stays below 2^(bits−1) in size. Past that it spills into the next
// unnoticed, so check the worst case before computing.
type Packing struct {
	key  *PublicKey
	bits int
}

// NewPacking returns the packing with slots of the given width, sign included.
func (k *PublicKey) NewPacking(bits int) (Packing, error) {
	p := Packing{k, bits}
	if bits < 2 || p.Slots() == 0 {
		return Packing{}, fmt.Errorf("a key of %d bits has no slot of %d bits", k.Bits(), bits)
	}
	return p, nil
}

// Slots returns the number of values in a plaintext.
func (p Packing) Slots() int { return (p.key.Bits() - 1) / p.bits }

// Plaintexts returns how many plaintexts the given number of values take.
func (p Packing) Plaintexts(values int) int { return (values + p.Slots() - 1) / p.Slots() }

// Pack returns the plaintext that holds the values.
func (p Packing) Pack(values []int64) (*big.Int, error) {
	if len(values) > p.Slots() {
		return nil, ErrOverflow
	}
	packed, slot := new(big.Int), new(big.Int)
	for _, value := range slices.Backward(values) {
		if slot.SetInt64(value).BitLen() >= p.bits {
			return nil, ErrOverflow
		}
		packed.Lsh(packed, uint(p.bits)).Add(packed, slot)
	}
	return packed, nil
}

// Unpack returns the values of a plaintext that holds count of them.
func (p Packing) Unpack(plaintext *big.Int, count int) ([]*big.Int, error) {
	if count < 0 || count > p.Slots() {
		return nil, ErrOverflow
	}
	radix := new(big.Int).Lsh(big.NewInt(1), uint(p.bits))
	rest, values := new(big.Int).Set(plaintext), make([]*big.Int, count)
	for i := range values {
		value := new(big.Int).Mod(rest, radix)
		if value.Bit(p.bits-1) == 1 {
			value.Sub(value, radix)
		}
		rest.Sub(rest, value).Rsh(rest, uint(p.bits))
		values[i] = value
	}
	if rest.Sign() != 0 {
		return nil, ErrOverflow
	}
	return values, nil
}

// Merge returns one ciphertext whose slots hold the plaintexts of cs. It is not
// randomised afresh.
func (p Packing) Merge(cs []Ciphertext) (Ciphertext, error) {
	if len(cs) > p.Slots() {
		return nil, ErrOverflow
	}
	ring := p.key.ring()
	merged := slices.Clone(p.key.r)
	for _, c := range slices.Backward(cs) {
		value, err := p.key.parse(c)
		if err != nil {
			return nil, err
		}
		ring.shift(merged, p.bits)
		ring.mul(merged, merged, ring.enter(value))
	}
	return ring.leave(merged), nil
}
