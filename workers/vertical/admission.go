package vertical

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/fedauction/fedauction/internal/paillier"
	"github.com/fedauction/fedauction/workers/vertical/psi"
)

// maxTrafficBytes is the part of a mailbox that blinded ids and encrypted rows may take.
const maxTrafficBytes = MaxMailboxBytes / 8 * 7

const entrySize = len(entry{})

// valid reports whether an honest member could have sent the hello.
func (h hello) valid() bool {
	if len(h.Entries)%entrySize != 0 || len(h.Entries) > MaxRows*entrySize || h.Varying > len(h.Columns) {
		return false
	}
	var previous []byte
	for e := range slices.Chunk(h.Entries, entrySize) {
		if e[psi.TagSize] > 1 || bytes.Compare(previous, e) >= 0 {
			return false
		}
		previous = e
	}
	unfit := func(name string) bool {
		return len(name) > maxNameBytes || strings.ContainsFunc(name, unicode.IsControl)
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(h.Columns)))
	return len(distinct) == len(h.Columns) && !slices.ContainsFunc(h.Columns, unfit)
}

// admit returns the entries that all members have. It takes the members one at a
// time, and blames the first with which the session would break a rule.
func admit(session Session, key *paillier.PublicKey, hellos []hello) (common map[entry]bool, rows Rows, err error) {
	columns := 0
	for i, name := range session.members() {
		if i > 0 {
			if err := checkColumns(session.Parties[i-1], hellos[i].Varying, "in its table"); err != nil {
				return nil, rows, err
			}
		}
		columns += len(hellos[i].Columns)
		common, rows = intersect(common, hellos[i].Entries)
		if i > 0 && len(common) == 0 {
			return nil, rows, &PartyError{name, NoCommonRows, "it has no id in common with the others: ids must match as text"}
		}
		if columns > MaxColumns {
			return nil, rows, blame(name, TooLarge, fmt.Sprintf("%d columns in all are over the limit of %d", columns, MaxColumns))
		}
		if err := rows.check(columns); err != nil {
			return nil, rows, tooFewRows(name, err)
		}
		size, err := traffic(key, hellos[:i+1], rows)
		if err != nil {
			return nil, rows, err
		}
		if size > maxTrafficBytes {
			return nil, rows, blame(name, TooLarge, fmt.Sprintf("the encrypted rows would be over the limit of %d MiB", maxTrafficBytes>>20))
		}
	}
	return common, rows, nil
}

// blame returns a PartyError, unless the fault is the owner's.
func blame(member string, cause Cause, detail string) error {
	if member == Owner {
		return fmt.Errorf("the owner's table: %s", detail)
	}
	return &PartyError{member, cause, detail}
}

func tooFewRows(member string, rule error) error {
	return blame(member, TooFewRows, "too few rows match: "+rule.Error())
}

func checkColumns(party Party, varying int, where string) error {
	switch {
	case varying < party.Columns:
		return &PartyError{party.Name, TooFewColumns, fmt.Sprintf(
			"it bid %d columns but brings %d that vary %s; a constant column does not count", party.Columns, varying, where)}
	case varying < 1:
		return &PartyError{party.Name, TooFewColumns, "it brings no column that varies " + where}
	}
	return nil
}

// intersect returns the entries that are also in so far, or all if that is nil.
func intersect(soFar map[entry]bool, entries []byte) (common map[entry]bool, rows Rows) {
	common = map[entry]bool{}
	for e := range slices.Chunk(entries, entrySize) {
		if soFar == nil || soFar[entry(e)] {
			common[entry(e)] = true
			rows.Test += int(e[psi.TagSize])
		}
	}
	rows.Train = len(common) - rows.Test
	return common, rows
}

// traffic returns the bytes of the messages that grow with the number of rows.
func traffic(key *paillier.PublicKey, hellos []hello, rows Rows) (int64, error) {
	packing, err := key.NewPacking(sumSlotBits(rows.Train))
	if err != nil {
		return 0, err
	}
	var ciphertexts, ids int64
	for i, h := range hellos {
		packs := packing.Plaintexts(blockWidth(i, len(h.Columns)))
		ciphertexts += int64(rows.Train)*int64(packs*(len(hellos)-1-i)) + int64(min(i, 1)*rows.Test)
		ids += int64(len(h.Entries) / entrySize)
	}
	return ciphertexts*int64(key.CiphertextSize()) + ids*int64(2*psi.ElementSize+entrySize+1), nil
}
