package kernel

import "math"

// TileRows is the number of rows that MatMul computes at a time. Work is best
// divided at multiples of it.
const TileRows = 6

// Offsets is an immutable table of positions in a slice.
type Offsets struct {
	// at has TileRows further valid entries in its capacity, so that the last
	// tile of a product can read a full set of rows.
	at  []int32
	max int
}

// NewOffsets returns the table of offset(0) to offset(n-1), each in [0, 2^31).
func NewOffsets(n int, offset func(i int) int) Offsets {
	o := Offsets{at: make([]int32, n, n+TileRows)}
	for i := range o.at {
		at := offset(i)
		require(at >= 0 && at <= math.MaxInt32)
		o.at[i], o.max = int32(at), max(o.max, at)
	}
	return o
}

// Strided returns the table 0, stride, 2×stride and so on, with n entries.
func Strided(n, stride int) Offsets {
	return NewOffsets(n, func(i int) int { return i * stride })
}

// Len returns the number of entries.
func (o Offsets) Len() int { return len(o.at) }

// At returns entry i.
func (o Offsets) At(i int) int { return int(o.at[i]) }

// Slice returns entries lo to hi-1. It indexes the same slices as the whole table.
func (o Offsets) Slice(lo, hi int) Offsets {
	require(hi <= len(o.at))
	return Offsets{o.at[lo:hi], o.max}
}

// Matrix is a view whose element (i, k) is Data[Rows.At(i)+Cols.At(k)]. It can
// show a matrix, its transpose or the patches of an image without copying them.
type Matrix struct {
	Data       []float32
	Rows, Cols Offsets
}

// Dense is a row-major view whose element (i, j) is Data[i×Stride+j].
type Dense struct {
	Data   []float32
	Stride int
}

// From returns the view that starts at element (i, j).
func (d Dense) From(i, j int) Dense { return Dense{d.Data[i*d.Stride+j:], d.Stride} }

func (d Dense) holds(rows, cols int) bool {
	return d.Stride >= 0 && (rows-1)*d.Stride+cols <= len(d.Data)
}

// MatMul sets the first n columns of c to a×b, or adds that product to them.
// The matrix a has at least one column. An element of the result depends only
// on its row of a and its column of b, not on where they stand.
func MatMul(c Dense, a Matrix, b Dense, n int, add bool) {
	m, k := a.Rows.Len(), a.Cols.Len()
	if m == 0 || n <= 0 {
		return
	}
	require(k > 0 && a.Rows.max+a.Cols.max < len(a.Data) && b.holds(k, n) && c.holds(m, n))
	matMul(c, a, b, n, add)
}

var matMul = matMulGo

func matMulGo(c Dense, a Matrix, b Dense, n int, add bool) {
	for i, row := range a.Rows.at {
		dst, src, cols := c.Data[i*c.Stride:][:n], a.Data[row:], a.Cols.at
		if !add {
			clear(dst)
		}
		k := 0
		for ; k+4 <= len(cols); k += 4 {
			a0, a1, a2, a3 := src[cols[k]], src[cols[k+1]], src[cols[k+2]], src[cols[k+3]]
			b0, b1 := b.Data[k*b.Stride:][:n], b.Data[(k+1)*b.Stride:][:n]
			b2, b3 := b.Data[(k+2)*b.Stride:][:n], b.Data[(k+3)*b.Stride:][:n]
			for j := range dst {
				dst[j] += a0*b0[j] + a1*b1[j] + a2*b2[j] + a3*b3[j]
			}
		}
		for ; k < len(cols); k++ {
			addScaledGo(dst, b.Data[k*b.Stride:][:n], src[cols[k]])
		}
	}
}

// Transpose writes the transpose of the rows×cols matrix src to dst.
func Transpose(dst, src Dense, rows, cols int) {
	if rows <= 0 || cols <= 0 {
		return
	}
	require(src.holds(rows, cols) && dst.holds(cols, rows))
	transpose(dst, src, rows, cols)
}

var transpose = transposeGo

func transposeGo(dst, src Dense, rows, cols int) {
	for i := range rows {
		for j, v := range src.Data[i*src.Stride:][:cols] {
			dst.Data[j*dst.Stride+i] = v
		}
	}
}
