package model

import "github.com/fedauction/fedauction/internal/learn/kernel"

// pass is the panels that one thread takes through the layers together, so that
// they share each read of the weights.
type pass []*panel

// passPanels returns the most panels in a pass. One is best while the weights
// are quick to read again.
func (m *Model) passPanels() int {
	if len(m.convs) > 0 || m.size < 1<<17 {
		return 1
	}
	return 4
}

// panelRecords returns the most records in a panel. A CNN's records are costly,
// and fewer of them divide more evenly among threads.
func (m *Model) panelRecords() int {
	if len(m.convs) > 0 {
		return 4
	}
	return kernel.Lanes
}

// panels returns the number of panels that the records fill.
func (m *Model) panels(records int) int { return (records + m.panelRecords() - 1) / m.panelRecords() }

// eachPass divides the panels that the records fill into passes, and calls body
// for each on the team. It also gives the number of the pass's first panel.
func (n *network) eachPass(team *kernel.Team, records int, body func(p pass, first int)) {
	for len(n.passes) < team.Threads() {
		n.passes = append(n.passes, nil)
	}
	panels := n.panels(records)
	tasks := min(panels, kernel.RoundUp((panels+n.passPanels()-1)/n.passPanels(), team.Threads()))
	team.Run(tasks, func(thread, task int) {
		lo, hi := kernel.Share(panels, 1, task, tasks)
		for len(n.passes[thread]) < hi-lo {
			n.passes[thread] = append(n.passes[thread], newPanel(n))
		}
		body(n.passes[thread][:hi-lo], lo)
	})
}

// forward computes each panel's logits.
func (ps pass) forward(data Data) {
	net := ps[0].net
	for _, p := range ps {
		p.read(data)
	}
	for i := range net.denses {
		weight, bias := net.denses[i].matrices(net.weights)
		for _, p := range ps {
			if i > 0 {
				net.activation.Apply(p.input(i))
			}
			kernel.MatMul(asDense(p.values[i+1]), bias, ones, p.lanes(), false)
		}
		ps.multiply(weight, true, func(p *panel) (dst, src []float32) { return p.values[i+1], p.values[i] })
	}
}

// backward computes each panel's deltas, down to those of a CNN's features.
func (ps pass) backward() {
	net := ps[0].net
	for _, p := range ps {
		p.lossGradient()
	}
	for i := len(net.denses) - 1; i > 0; i-- {
		ps.multiply(net.transposed[i], false, func(p *panel) (dst, src []float32) { return p.tapes[i-1].deltas, p.tapes[i].deltas })
		for _, p := range ps {
			net.activation.Chain(p.tapes[i-1].deltas, p.input(i))
		}
	}
	if len(net.convs) > 0 {
		ps.multiply(net.transposed[0], false, func(p *panel) (dst, src []float32) { return p.features.deltas, p.tapes[0].deltas })
	}
}

// multiply sets each panel's dst to a×src, or adds that to it. It takes a in
// blocks that stay in the cache from one panel to the next. The blocks depend on
// nothing but a's shape, so neither does the rounding.
func (ps pass) multiply(a kernel.Matrix, add bool, operands func(*panel) (dst, src []float32)) {
	const (
		depth     = 1024
		blockSize = 1 << 14
	)
	rows, cols := a.Rows, a.Cols
	band := kernel.RoundUp(blockSize/min(depth, cols.Len()), kernel.TileRows)
	for k := 0; k < cols.Len(); k += depth {
		a.Cols = cols.Slice(k, min(k+depth, cols.Len()))
		for i := 0; i < rows.Len(); i += band {
			a.Rows = rows.Slice(i, min(i+band, rows.Len()))
			for _, p := range ps {
				dst, src := operands(p)
				kernel.MatMul(asDense(dst).From(i, 0), a, asDense(src).From(k, 0), p.lanes(), add || k > 0)
			}
		}
	}
}
