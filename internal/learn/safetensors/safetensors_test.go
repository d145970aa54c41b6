package safetensors

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
)

// The safetensors library for Python loads the golden file as these tensors.
func TestGoldenFile(t *testing.T) {
	tensors := []Tensor{{"0.weight", []int{2, 3}}, {"0.bias", []int{2}}, {"empty", []int{0, 4}}, {"scalar", nil}}
	metadata := map[string]string{"format": "pt", "classes": `["bénin","<50"]`}
	var got bytes.Buffer
	if err := Write(&got, tensors, []float32{1, 2, 3, 4, 5, 6, -0.5, 0.25, 7}, metadata); err != nil {
		t.Fatal(err)
	}
	want, err := os.ReadFile("testdata/golden.safetensors")
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(got.Bytes(), want) {
		t.Errorf("got %q, want %q", got.Bytes(), want)
	}
}

func TestValuesAreAlignedAndComplete(t *testing.T) {
	values := make([]float32, 2*chunkValues+3)
	for i := range values {
		values[i] = float32(i)
	}
	for length := 1; length <= alignment; length++ {
		var file bytes.Buffer
		if err := Write(&file, []Tensor{{strings.Repeat("w", length), []int{len(values)}}}, values, nil); err != nil {
			t.Fatal(err)
		}
		header := int(binary.LittleEndian.Uint64(file.Next(8)))
		file.Next(header)
		got := make([]float32, file.Len()/valueBytes)
		if err := binary.Read(&file, binary.LittleEndian, got); err != nil || header%alignment != 0 || !slices.Equal(got, values) {
			t.Errorf("a header of %d bytes and %d values (%v)", header, len(got), err)
		}
	}
}

func TestInvalidTensorsWriteNothing(t *testing.T) {
	for want, tensors := range map[string][]Tensor{
		`"" cannot name`:             {{"", []int{2}}},
		`"__metadata__" cannot name`: {{metadataKey, []int{2}}},
		`"\xff" cannot name`:         {{"\xff", []int{2}}},
		"two tensors":                {{"a", []int{1}}, {"a", []int{1}}},
		"negative length":            {{"a", []int{-1, -2}}},
		"only 2 values are left":     {{"a", []int{math.MaxInt, math.MaxInt, 2}}},
		"but 2 were given":           {{"a", []int{1}}},
	} {
		var file bytes.Buffer
		if err := Write(&file, tensors, []float32{1, 2}, nil); err == nil || !strings.Contains(err.Error(), want) || file.Len() > 0 {
			t.Errorf("got %d bytes and error %v, want one with %q", file.Len(), err, want)
		}
	}
}

// fullDisk takes that many writes.
type fullDisk int

func (d *fullDisk) Write(p []byte) (int, error) {
	if *d--; *d < 0 {
		return 0, io.ErrShortWrite
	}
	return len(p), nil
}

func TestWriteErrorsAreReturned(t *testing.T) {
	for disk := range fullDisk(2) {
		if err := Write(&disk, []Tensor{{"a", nil}}, []float32{1}, nil); !errors.Is(err, io.ErrShortWrite) {
			t.Errorf("got %v", err)
		}
	}
}
