package noise

import (
	"crypto/aes"
	"encoding/binary"
	"math"
)

// Cells is the number of grid steps in one deviation. A noisy sum is rounded to
// this public grid before it is used. Rounding costs no privacy and adds 0.02% to
// the deviation. It removes the low bits of the floating-point sum, whose pattern
// would otherwise tell which value the noise was added to (Mironov 2012).
const Cells = 16

const (
	// wordSize is the number of random bytes for one draw: a sign bit, then the
	// first 31 binary digits of the probability of a draw further from zero.
	wordSize = 4
	signBit  = 1 << 31
	// A word whose digits are below tailLimit, one in 8,192, is too coarse for
	// the tail that it falls in. It gets 128 more digits.
	tailLimit = 1 << 18
	// zeroWord is the word whose draw is nearest to zero.
	zeroWord = signBit - 1
	// group is the number of draws that the kernel takes at a time.
	group = 32
)

// Gaussian adds noise to sums. Draw i of a source is always the same, whichever
// Gaussian makes it and in whatever order. It is not safe for concurrent use.
type Gaussian struct {
	stream  stream
	block   [aes.BlockSize]byte
	shifted [group]float32
	// The kernel takes whole groups, so a shorter remainder is copied here.
	dst, sum [group]float32
}

// Reset makes g draw from a source.
func (g *Gaussian) Reset(source Source) {
	g.stream = stream{source: source, purpose: forNoise}
}

// scales converts a sum to grid steps, a standard draw to grid steps, and grid
// steps to a change of the destination.
type scales struct {
	sum, draw, dst float32
}

// Add adds factor × (sum[i] + noise) to dst[i], where the noise is draw first+i
// with the given deviation, and the bracket is rounded to the grid. The slices
// have the same length.
func (g *Gaussian) Add(dst, sum []float32, first uint64, deviation, factor float64) {
	for len(dst) >= group {
		n := min(len(dst)/group*group, bufferSize/wordSize)
		g.addGroups(dst[:n], sum[:n], first, deviation, factor)
		dst, sum, first = dst[n:], sum[n:], first+uint64(n)
	}
	if len(dst) > 0 {
		copy(g.dst[:], dst)
		copy(g.sum[:], sum)
		g.addGroups(g.dst[:], g.sum[:], first, deviation, factor)
		copy(dst, g.dst[:])
	}
}

func (g *Gaussian) addGroups(dst, sum []float32, first uint64, deviation, factor float64) {
	s := scales{float32(Cells / deviation), Cells, float32(factor * deviation / Cells)}
	words := g.stream.read(first*wordSize, len(dst)*wordSize)
	for done := 0; done < len(dst); done += group {
		done += addCentral(dst[done:], sum[done:], words[done*wordSize:], s)
		if done == len(dst) {
			return
		}
		// Move this group's tail draws into its sums, and let the kernel finish.
		// Any other route could round differently and so show which draws they were.
		copy(g.shifted[:], sum[done:])
		for i := range g.shifted {
			at := words[(done+i)*wordSize:]
			if word := binary.LittleEndian.Uint32(at); inTail(word) {
				g.shifted[i] = float32(float64(g.shifted[i]) + deviation*g.tail(word, first+uint64(done+i)))
				binary.LittleEndian.PutUint32(at, zeroWord)
			}
		}
		addCentral(dst[done:][:group], g.shifted[:], words[done*wordSize:], s)
	}
}

func inTail(word uint32) bool { return word&^signBit < tailLimit }

// addCentral does the work of Add for whole groups. It stops before the first
// that has a word in the tail, and returns the number of values done.
var addCentral = addCentralGo

func addCentralGo(dst, sum []float32, words []byte, s scales) int {
	var draws [group]float64
	for done := 0; done < len(dst); done += group {
		for i := range draws {
			word := binary.LittleEndian.Uint32(words[(done+i)*wordSize:])
			if inTail(word) {
				return done
			}
			beyond := (float64(word&^signBit) + 0.5) * 0x1p-31
			draws[i] = signed(word, math.Sqrt2*math.Erfcinv(beyond))
		}
		for i, draw := range draws {
			dst[done+i] += s.dst * float32(math.RoundToEven(float64(s.sum)*float64(sum[done+i])+float64(s.draw)*draw))
		}
	}
	return len(dst)
}

func (g *Gaussian) tail(word uint32, draw uint64) float64 {
	putCounter(g.block[:], forTails, draw)
	g.stream.source.block.Encrypt(g.block[:], g.block[:])
	return tailDraw(word, binary.BigEndian.Uint64(g.block[:]), binary.BigEndian.Uint64(g.block[8:]))
}

// tailDraw returns the draw for a word in the tail and its further digits. The
// least probability is 2^-160, which cuts the distribution off at 14.7 deviations.
func tailDraw(word uint32, high, low uint64) float64 {
	beyond := (float64(word&^signBit) + (float64(high)+(float64(low)+0.5)*0x1p-64)*0x1p-64) * 0x1p-31
	// Newton's method on log erfc(x) = log beyond, from the leading terms of
	// erfc(x) ≈ exp(-x²) / (x√π). math.Erfcinv has no precision left out here.
	target := math.Log(beyond)
	x := math.Sqrt(-target - math.Log(-math.Pi*target)/2)
	for range 3 {
		erfc := math.Erfc(x)
		x += (math.Log(erfc) - target) * erfc * math.Exp(x*x) * math.SqrtPi / 2
	}
	return signed(word, math.Sqrt2*x)
}

func signed(word uint32, magnitude float64) float64 {
	return math.Copysign(magnitude, float64(int32(word)))
}
