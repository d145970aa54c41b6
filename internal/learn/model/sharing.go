package model

import "iter"

// work returns the number of multiply-adds in one record's forward pass.
func (m *Model) work() float64 {
	work := float64(m.size)
	for _, c := range m.convs {
		work += float64(c.patches.Len()) * float64(product(c.shape))
	}
	return work
}

// SharedWork returns the number of multiply-adds for each record that a Clipper
// can spread over threads, less the cost of passing values between them.
func (m *Model) SharedWork() float64 {
	const exchange = 150 // For a unit's output and its delta.
	const reread = 30    // For an input of a split layer.
	work := 2 * m.work()
	for _, d := range m.denses {
		work -= exchange * float64(d.out)
	}
	if len(m.convs) == 0 {
		work -= reread * float64(m.denses[0].in)
	}
	return max(0, work)
}

// Share yields the ranges of the weights that one of so many threads works on in
// a Clipper. An update is fastest if it keeps to them.
func (m *Model) Share(part, parts int) iter.Seq2[int, int] {
	return func(yield func(lo, hi int) bool) {
		for _, b := range m.blocks {
			lo, hi := b.share(part, parts)
			lo, hi = b.start+lo*b.fanIn(), b.start+hi*b.fanIn()
			if part == parts-1 {
				hi += b.outputs() // The bias.
			}
			if !yield(lo, hi) {
				return
			}
		}
	}
}
