// Package safetensors writes float32 tensors in the safetensors format: the
// length of a JSON header, the header, then the values, all little-endian.
package safetensors

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"unicode/utf8"
)

const (
	metadataKey = "__metadata__"
	valueBytes  = 4
	// maxHeaderBytes is the most that the format's own reader accepts.
	maxHeaderBytes = 100_000_000
	// alignment of the values lets a reader map them in place.
	alignment   = 8
	chunkValues = 16 << 10
)

// Tensor names a run of values and gives its row-major shape.
type Tensor struct {
	Name  string
	Shape []int
}

type headerEntry struct {
	Type    string `json:"dtype"`
	Shape   []int  `json:"shape"`
	Offsets [2]int `json:"data_offsets"`
}

// Write writes the tensors, whose values are concatenated in the same order.
// Equal arguments give equal bytes, and invalid ones write nothing.
func Write(w io.Writer, tensors []Tensor, values []float32, metadata map[string]string) error {
	header, err := encodeHeader(tensors, len(values), metadata)
	if err != nil {
		return err
	}
	if _, err := w.Write(header); err != nil {
		return fmt.Errorf("writing the safetensors header: %w", err)
	}
	buffer := make([]byte, 0, valueBytes*min(len(values), chunkValues))
	for chunk := range slices.Chunk(values, chunkValues) {
		buffer = buffer[:0]
		for _, v := range chunk {
			buffer = binary.LittleEndian.AppendUint32(buffer, math.Float32bits(v))
		}
		if _, err := w.Write(buffer); err != nil {
			return fmt.Errorf("writing the tensors: %w", err)
		}
	}
	return nil
}

// encodeHeader returns everything that precedes the values.
func encodeHeader(tensors []Tensor, values int, metadata map[string]string) ([]byte, error) {
	entries := make(map[string]any, len(tensors)+1)
	start := 0
	for _, tensor := range tensors {
		if tensor.Name == "" || tensor.Name == metadataKey || !utf8.ValidString(tensor.Name) {
			return nil, fmt.Errorf("%q cannot name a tensor", tensor.Name)
		}
		if entries[tensor.Name] != nil {
			return nil, fmt.Errorf("two tensors are named %q", tensor.Name)
		}
		size := 1.0 // A float64 product cannot wrap around.
		for _, length := range tensor.Shape {
			if length < 0 {
				return nil, fmt.Errorf("tensor %q has a negative length in its shape %v", tensor.Name, tensor.Shape)
			}
			size *= float64(length)
		}
		if !(size <= float64(values-start)) {
			return nil, fmt.Errorf("tensor %q has shape %v, but only %d values are left", tensor.Name, tensor.Shape, values-start)
		}
		end := start + int(size)
		entries[tensor.Name] = headerEntry{
			Type:    "F32",
			Shape:   append([]int{}, tensor.Shape...), // A scalar's shape is [], never null.
			Offsets: [2]int{valueBytes * start, valueBytes * end},
		}
		start = end
	}
	if start != values {
		return nil, fmt.Errorf("the tensors hold %d values, but %d were given", start, values)
	}
	if len(metadata) > 0 {
		entries[metadataKey] = metadata
	}
	text, err := json.Marshal(entries)
	if err != nil {
		return nil, fmt.Errorf("encoding the safetensors header: %w", err)
	}
	for len(text)%alignment != 0 {
		text = append(text, ' ')
	}
	if len(text) > maxHeaderBytes {
		return nil, fmt.Errorf("the safetensors header is over the format's limit of %d bytes", maxHeaderBytes)
	}
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text...), nil
}
