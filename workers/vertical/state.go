package vertical

import (
	"encoding/json"
	"errors"
	"fmt"
)

const stateVersion = 1

// state is what the key holder carries from one session to the next. The owner
// stores it as a version byte and the sealed JSON, padded so that its length says
// nothing about the weights.
type state struct {
	Round int     `json:"round"`
	Bias  float64 `json:"bias"`
	// Weights are by member and column, for standardised values.
	Weights map[string]map[string]float64 `json:"weights"`
}

func stateAssociatedData(job string) []byte {
	return fmt.Appendf(nil, "fedauction vertical state v%d %q", stateVersion, job)
}

func (s state) seal(keys *Keys, job string) ([]byte, error) {
	// Room for the longest spelling of every number and name.
	const numberBytes, escapeBytes = 32, 6
	size := 4 * numberBytes
	for member, weights := range s.Weights {
		size += numberBytes + escapeBytes*len(member)
		for column := range weights {
			size += numberBytes + escapeBytes*len(column)
		}
	}
	text, jsonErr := json.Marshal(s)
	aead, aeadErr := newAEAD(keys.state)
	if err := errors.Join(jsonErr, aeadErr); err != nil {
		return nil, fmt.Errorf("writing the carried state: %w", err)
	}
	for len(text) < size {
		text = append(text, ' ')
	}
	return aead.Seal([]byte{stateVersion}, nil, text, stateAssociatedData(job)), nil
}

// openState returns the state from which the session continues.
func openState(keys *Keys, session Session, sealed []byte) (state, error) {
	var s state
	if len(sealed) > 0 {
		if sealed[0] != stateVersion {
			return s, fmt.Errorf("the carried state has version %d, but this release reads %d", sealed[0], stateVersion)
		}
		aead, err := newAEAD(keys.state)
		if err != nil {
			return s, err
		}
		text, err := aead.Open(nil, nil, sealed[1:], stateAssociatedData(session.Job))
		if err != nil || json.Unmarshal(text, &s) != nil {
			return s, errors.New("the carried state is damaged, or belongs to another job")
		}
	}
	if s.Round != session.FirstRound-1 {
		return s, fmt.Errorf("the session starts at round %d, but the carried state has %d rounds behind it", session.FirstRound, s.Round)
	}
	return s, nil
}
