package noise

import (
	"encoding/binary"
	"iter"
	"math"
	"math/bits"
)

// Sampler draws Poisson batches. It is not safe for concurrent use.
type Sampler struct {
	stream stream
	unread []byte
}

// Reset starts the sampler at the beginning of a source's stream.
func (s *Sampler) Reset(source Source) {
	*s = Sampler{stream: stream{source: source, purpose: forSampling}}
}

// Batch yields, in order, each of the rows independently with probability rate,
// rounded down to a multiple of 2^-64. The rate is in [0, 1].
//
// It uses no floating-point arithmetic on random values, so the independence is
// exact. That costs about one random byte for each row.
func (s *Sampler) Batch(rows int, rate float64) iter.Seq[int] {
	return func(yield func(int) bool) {
		for first := 0; first < rows; first += 64 {
			chosen := uint64(math.MaxUint64)
			if rate < 1 {
				chosen = s.below(uint64(rate * 0x1p64))
			}
			for ; chosen != 0; chosen &= chosen - 1 {
				row := first + bits.TrailingZeros64(chosen)
				if row >= rows || !yield(row) {
					return
				}
			}
		}
	}
}

// below reports, one bit each, which of 64 uniform numbers are below threshold.
// It draws their binary digits from the top, only until all are decided.
func (s *Sampler) below(threshold uint64) (chosen uint64) {
	for tied := uint64(math.MaxUint64); tied != 0 && threshold != 0; threshold <<= 1 {
		if len(s.unread) == 0 {
			s.unread = s.stream.read(s.stream.position, bufferSize/4)
		}
		digits := binary.LittleEndian.Uint64(s.unread)
		s.unread = s.unread[8:]
		digit := -(threshold >> 63)
		chosen |= tied & digit &^ digits
		tied &^= digit ^ digits
	}
	return chosen
}
