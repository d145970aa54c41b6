package lifetime

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// version is the format of a stored book.
const version = 1

type stored struct {
	Version int `json:"version"`
	Book
}

// Encode returns the book as it is stored.
func (b *Book) Encode() ([]byte, error) {
	encoded, err := json.MarshalIndent(stored{Version: version, Book: *b}, "", " ")
	return append(encoded, '\n'), err
}

// Decode reads a stored book. Its errors wrap ErrUnreadable: a damaged book never counts as empty.
func Decode(encoded []byte) (*Book, error) {
	var s stored
	err := json.Unmarshal(encoded, &s)
	switch {
	case err != nil:
	case s.Version != version:
		err = fmt.Errorf("it has format version %d; this release reads %d", s.Version, version)
	case !(s.Order > 1) || s.Spent < 0 || slices.ContainsFunc(s.Holds, Hold.invalid):
		err = errors.New("it holds values that are out of range")
	default:
		return &s.Book, nil
	}
	return nil, fmt.Errorf("%w: %w", ErrUnreadable, err)
}

func (h Hold) invalid() bool {
	return h.Limit < 0 || h.Prior < 0 || !slices.Contains([]Stage{Reserved, Entered, Started, Closing}, h.Stage)
}
