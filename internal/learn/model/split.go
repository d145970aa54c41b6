package model

import "github.com/fedauction/fedauction/internal/learn/kernel"

// split computes a first dense layer on several threads by dividing its units,
// where the other layers divide the records.
//
// That layer holds most of a typical model's weights, and each step changes them
// all. Moving them between the cores' caches takes as long as using them. So each
// thread keeps to its own units in the forward pass, the gradient and the update,
// and reads every record for itself. The results are the same either way.
type split []splitPart

// splitPart is one thread's copy of a chunk's records.
type splitPart struct {
	inputs  kernel.Dense
	labels  [][kernel.Lanes]int
	squares [][kernel.Lanes]float64
}

// forward computes the layer's outputs for each panel of the rows.
func (s *split) forward(outputs [][]float32, net *network, rows []int, data Data, team *kernel.Team) {
	d, panels, parts := &net.denses[0], net.panels(len(rows)), team.Threads()
	for len(*s) < parts {
		*s = append(*s, splitPart{})
	}
	team.Run(parts, func(thread, part int) {
		lo, hi := d.share(part, parts)
		if lo == hi {
			return
		}
		own := &(*s)[part]
		if len(own.labels) < panels {
			*own = splitPart{d.newInputs(panels * kernel.Lanes), make([][kernel.Lanes]int, panels), make([][kernel.Lanes]float64, panels)}
		}
		for first := 0; first < panels; first += net.passPanels() {
			ps := net.pass(thread, min(net.passPanels(), panels-first))
			for i, p := range ps {
				at := first + i
				p.rows, p.values[1] = net.panelRows(rows, at), outputs[at]
				p.tapes[0].inputs = own.inputs.From(at*kernel.Lanes, 0)
				p.read(data)
				p.measure(0)
				own.labels[at], own.squares[at] = p.labels, p.inputSquares[0]
			}
			ps.layer(0, lo, hi)
		}
	})
}

// resume gives p what it would have learnt by reading panel at itself. The last
// part always has units, so it has read the records.
func (s *split) resume(p *panel, at, parts int) {
	last := &(*s)[parts-1]
	p.labels, p.inputSquares[0] = last.labels[at], last.squares[at]
}
