package model

import "github.com/fedauction/fedauction/internal/learn/kernel"

// dense is a fully connected layer. Records lie along the lanes of a panel, so
// the weights are used where they are, in PyTorch's layout.
type dense struct {
	block
	in, out int
	// The weights are a matrix of rows and cols, and the bias one of units and a
	// single column. A panel of outputs has panelRows.
	rows, cols, units, single, panelRows kernel.Offsets
}

func newDense(b block) dense {
	in, out := b.fanIn(), b.outputs()
	return dense{
		block: b, in: in, out: out,
		rows: kernel.Strided(out, in), cols: kernel.Strided(in, 1),
		units: kernel.Strided(out, 1), single: kernel.Strided(1, 0),
		panelRows: kernel.Strided(out, kernel.Lanes),
	}
}

// ones is the input that a bias multiplies: every row is the same.
var ones = kernel.Dense{Data: []float32{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1}}

func asDense(panel []float32) kernel.Dense { return kernel.Dense{Data: panel, Stride: kernel.Lanes} }

// spread returns a stride for rows of n values. It is an odd number of cache
// lines, so that a column spreads over the whole cache.
func spread(n int) int { return kernel.RoundUp(n, kernel.Lanes) | kernel.Lanes }

// newInputs returns room for the layer's inputs, one record to a row.
func (d *dense) newInputs(records int) kernel.Dense {
	return kernel.Dense{Data: kernel.Floats(records * spread(d.in)), Stride: spread(d.in)}
}

// matrices returns the weights and the bias of units lo to hi-1.
func (d *dense) matrices(weights []float32, lo, hi int) (weight, bias kernel.Matrix) {
	return kernel.Matrix{Data: d.weight(weights), Rows: d.rows.Slice(lo, hi), Cols: d.cols},
		kernel.Matrix{Data: d.bias(weights), Rows: d.units.Slice(lo, hi), Cols: d.single}
}

// newTransposed returns room for the transpose of the weights. Reading the weights
// by columns instead would halve the speed of a large layer's backward pass.
func (d *dense) newTransposed() kernel.Matrix {
	stride := spread(d.out)
	return kernel.Matrix{Data: kernel.Floats(d.in * stride), Rows: kernel.Strided(d.in, stride), Cols: d.units}
}

// transpose fills rows lo to hi-1 of the transpose of the weights.
func (d *dense) transpose(dst kernel.Matrix, weights []float32, lo, hi int) {
	const band = 64 // The rows being written stay in the cache.
	from, to := kernel.Dense{Data: d.weight(weights), Stride: d.in}, kernel.Dense{Data: dst.Data, Stride: spread(d.out)}
	for ; lo < hi; lo += band {
		kernel.Transpose(to.From(lo, 0), from.From(0, lo), d.out, min(band, hi-lo))
	}
}

// gradient writes or adds to sum the gradient of units lo to hi-1 over the first
// records of a tape.
func (d *dense) gradient(sum []float32, t tape, records, lo, hi int, add bool) {
	// The deltas of this many units stay in the cache while the inputs pass by.
	const band = 10 * kernel.TileRows
	for ; lo < hi; lo += band {
		deltas := kernel.Matrix{Data: t.deltas, Rows: d.panelRows.Slice(lo, min(hi, lo+band)), Cols: t.records.Slice(0, records)}
		kernel.MatMul(kernel.Dense{Data: d.weight(sum)[lo*d.in:], Stride: d.in}, deltas, t.inputs, d.in, add)
		kernel.MatMul(kernel.Dense{Data: d.bias(sum)[lo:], Stride: 1}, deltas, ones, 1, add)
	}
}

// tape holds what a dense layer's gradient is made from. The gradient of one
// record is the outer product of its delta and its input, and is never formed.
type tape struct {
	// inputs has a row for each record.
	inputs kernel.Dense
	// deltas holds panels of the clipped gradient of the outputs, and records
	// gives each record's lane among them.
	deltas  []float32
	records kernel.Offsets
}

// reserve makes room on a tape for the deltas of so many panels, and for their
// inputs unless those are kept elsewhere.
func (d *dense) reserve(t *tape, panels, panelRecords int, inputs bool) {
	records, size := panels*panelRecords, d.out*kernel.Lanes
	if inputs && len(t.inputs.Data) < records*spread(d.in) {
		t.inputs = d.newInputs(records)
	}
	if t.records.Len() < records {
		t.deltas = kernel.Floats(panels * size)
		t.records = kernel.NewOffsets(records, func(i int) int { return i/panelRecords*size + i%panelRecords })
	}
}
