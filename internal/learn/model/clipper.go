package model

import (
	"iter"

	"github.com/fedauction/fedauction/internal/learn/kernel"
)

// Clipper sums clipped gradients. It holds scratch that grows with the batch up
// to a fixed size, and is not safe for concurrent use.
type Clipper struct {
	net *network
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
	panels := net.panels(len(c.rows))
	c.reserve(panels)
	net.eachPass(team, len(c.rows), func(ps pass, first int) {
		for i, p := range ps {
			at := first + i
			p.rows = c.rows[at*width : min((at+1)*width, len(c.rows))]
			for layer := range p.tapes {
				p.tapes[layer] = net.denses[layer].part(&c.tapes[layer], at, width)
			}
		}
		ps.forward(data)
		ps.backward()
		for i, p := range ps {
			p.clip(c.convSums[first+i], clipNorm)
		}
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
