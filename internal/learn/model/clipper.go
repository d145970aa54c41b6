package model

import (
	"iter"
	"math"

	"github.com/fedauction/fedauction/internal/learn/kernel"
)

// Clipper sums clipped gradients. It holds scratch that grows with the batch up
// to a fixed size, and is not safe for concurrent use.
type Clipper struct {
	net    *network
	passes []*pass
	// A batch is taken in chunks of at most chunkRecords. The chunk at hand has
	// these rows, a tape for each dense layer, and for each of its panels the sum
	// of the convolutions' clipped gradients.
	chunkRecords int
	rows         []int
	tapes        []tape
	convSums     [][]float32
}

// NewClipper returns a Clipper for the model.
func (m *Model) NewClipper() *Clipper {
	const (
		maxPanels = 20
		maxValues = 1 << 23
	)
	values := 0 // For each panel.
	for _, d := range m.denses {
		values += d.in*m.panelRecords() + d.out*kernel.Lanes
	}
	values += m.convGradientSize()
	return &Clipper{net: newNetwork(m, true), chunkRecords: max(1, min(maxPanels, maxValues/values)) * m.panelRecords()}
}

func (m *Model) convGradientSize() int {
	if len(m.convs) == 0 {
		return 0
	}
	return m.convs[len(m.convs)-1].gradientEnd()
}

// Sum sets sum to the total, over the rows of the batch, of each record's gradient
// of the cross-entropy loss, scaled down if need be to a norm of at most clipNorm.
//
// That bound holds whatever the weights and the data are. A record whose gradient
// is not finite, or whose label is not a class, adds nothing. The result does not
// depend on the team. Both sum and weights have the model's Size.
func (c *Clipper) Sum(sum, weights []float32, data Data, batch iter.Seq[int], clipNorm float64, team *kernel.Team) {
	c.net.load(weights, team)
	for len(c.passes) < team.Threads() {
		c.passes = append(c.passes, nil)
	}
	started := false
	flush := func() {
		c.sumChunk(sum, data, clipNorm, team, started)
		c.rows, started = c.rows[:0], true
	}
	for row := range batch {
		if c.rows = append(c.rows, row); len(c.rows) == c.chunkRecords {
			flush()
		}
	}
	if len(c.rows) > 0 {
		flush()
	}
	if !started {
		clear(sum)
	}
}

// sumChunk divides the records among the threads to find their clipped deltas,
// and then the parameters to sum over the records, always in the same order.
func (c *Clipper) sumChunk(sum []float32, data Data, clipNorm float64, team *kernel.Team, add bool) {
	net, width := c.net, c.net.panelRecords()
	panels := (len(c.rows) + width - 1) / width
	c.reserve(panels)
	team.Run(panels, func(thread, panel int) {
		if c.passes[thread] == nil {
			c.passes[thread] = newPass(net)
		}
		p := c.passes[thread]
		p.rows = c.rows[panel*width : min((panel+1)*width, len(c.rows))]
		c.backpropagate(p, panel, data)
		c.clip(p, panel, clipNorm)
	})
	parts := team.Threads()
	team.Run(parts, func(_, part int) {
		for i := range net.convs {
			lo, hi := kernel.Share(net.convs[i].outputs(), 1, part, parts)
			net.convs[i].gradient(sum, c.convSums[:panels], lo, hi, add)
		}
		for i := range net.denses {
			lo, hi := kernel.Share(net.denses[i].out, kernel.TileRows, part, parts)
			net.denses[i].gradient(sum, &c.tapes[i], len(c.rows), lo, hi, add)
		}
	})
}

func (c *Clipper) reserve(panels int) {
	if panels <= len(c.convSums) {
		return
	}
	c.tapes = c.tapes[:0]
	for _, d := range c.net.denses {
		c.tapes = append(c.tapes, d.newTape(panels, c.net.panelRecords()))
	}
	for len(c.convSums) < panels {
		c.convSums = append(c.convSums, kernel.Floats(c.net.convGradientSize()))
	}
}

func (c *Clipper) recorded(layer, panel int) (inputs kernel.Dense, deltas []float32) {
	return c.net.denses[layer].panel(&c.tapes[layer], panel, c.net.panelRecords())
}

// backpropagate puts a panel's inputs and deltas on the tapes, and leaves in
// p.squares the squared norm of each record's gradient of the dense layers. That
// is |delta|² × (|input|² + 1) for each layer (Goodfellow 2015).
func (c *Clipper) backpropagate(p *pass, panel int, data Data) {
	net, last := c.net, len(c.tapes)-1
	inputs, _ := c.recorded(0, panel)
	_, delta := c.recorded(last, panel)
	p.lossGradient(delta, p.forward(data, inputs))
	clear(p.squares[:])
	for i := last; i >= 0; i-- {
		inputs, delta = c.recorded(i, panel)
		kernel.SumSquares(&p.inputSquares, p.input(i))
		kernel.SumSquares(&p.deltaSquares, delta)
		for lane := range p.rows {
			p.squares[lane] += p.deltaSquares[lane] * (p.inputSquares[lane] + 1)
		}
		if i > 0 {
			kernel.Transpose(inputs, asDense(p.values[i]), len(p.values[i])/kernel.Lanes, p.lanes())
			_, below := c.recorded(i-1, panel)
			net.backward(below, delta, i, p.lanes())
			net.activation.Chain(below, p.input(i))
		}
	}
	if p.features != nil {
		if p.dFeatures == nil {
			p.dFeatures = newPanel(net.denses[0].in)
		}
		net.backward(p.dFeatures, delta, 0, p.lanes())
	}
}

// clip scales a panel's deltas on the tapes by each record's clipping factor. It
// forms the gradients of the convolutions, which are small, one record at a time.
func (c *Clipper) clip(p *pass, panel int, clipNorm float64) {
	clear(p.factors[:])
	clear(c.convSums[panel])
	for lane := range p.rows {
		var gradient []float32
		if p.features != nil {
			gradient = p.features.backward(p.dFeatures, lane)
			kernel.SumSquares(&p.deltaSquares, gradient)
			for _, square := range p.deltaSquares {
				p.squares[lane] += square
			}
		}
		p.factors[lane] = clipFactor(p.squares[lane], clipNorm)
		switch {
		case p.factors[lane] == 0:
			// Zero times an infinite input would be NaN.
			for i := range c.tapes {
				inputs, _ := c.recorded(i, panel)
				clear(inputs.Data[lane*inputs.Stride:][:inputs.Stride])
			}
		case gradient != nil:
			kernel.AddScaled(c.convSums[panel], gradient, p.factors[lane])
		}
	}
	for i := range c.tapes {
		_, delta := c.recorded(i, panel)
		kernel.ScaleLanes(delta, &p.factors)
	}
}

// clipFactor returns min(1, clipNorm / norm) (Abadi et al. 2016, Algorithm 1), or
// zero if the norm is not finite or the factor too small to hold precisely.
func clipFactor(squaredNorm, clipNorm float64) float32 {
	// The margin covers the few float32 roundings between here and the sum.
	const margin = 1 - 0x1p-20
	factor := min(1, margin*clipNorm/math.Sqrt(squaredNorm))
	if factor >= kernel.SmallestNormal {
		return float32(factor)
	}
	return 0
}
