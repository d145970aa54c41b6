// Package noise draws the randomness of DP-SGD, its batches and its Gaussian
// noise, from AES-256 in counter mode.
package noise

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
)

// purpose is the first half of a counter block. It keeps the streams of one key apart.
type purpose uint64

const (
	forSampling purpose = iota + 1
	forNoise
	forTails
)

// Source is the origin of all streams of one secret key. It is safe for
// concurrent use.
type Source struct {
	block cipher.Block
}

// NewSource returns the source for a key. Two releases from private data must
// never share a key.
func NewSource(key [32]byte) Source {
	block, err := aes.NewCipher(key[:])
	if err != nil {
		panic(err) // AES accepts every key of 32 bytes.
	}
	return Source{block}
}

// bufferSize keeps a stream's bytes in the first-level cache until they are used.
const bufferSize = 4096

// zeros is the plaintext whose encryption is the key stream.
var zeros [bufferSize]byte

// stream reads a key stream at any position.
type stream struct {
	buffer   [bufferSize]byte
	source   Source
	purpose  purpose
	ctr      cipher.Stream
	position uint64
}

// read returns the n ≤ bufferSize bytes at a position, valid until the next read.
func (s *stream) read(position uint64, n int) []byte {
	if s.ctr == nil || position != s.position {
		counter := s.buffer[:aes.BlockSize]
		putCounter(counter, s.purpose, position/aes.BlockSize)
		s.ctr = cipher.NewCTR(s.source.block, counter)
		s.ctr.XORKeyStream(s.buffer[:], zeros[:position%aes.BlockSize])
	}
	s.ctr.XORKeyStream(s.buffer[:n], zeros[:n])
	s.position = position + uint64(n)
	return s.buffer[:n]
}

func putCounter(dst []byte, p purpose, block uint64) {
	binary.BigEndian.PutUint64(dst, uint64(p))
	binary.BigEndian.PutUint64(dst[8:], block)
}
