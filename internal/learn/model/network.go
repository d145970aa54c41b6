package model

import (
	"fmt"

	"github.com/fedauction/fedauction/internal/learn/kernel"
)

// network is a model with its weights, in the layouts that a pass reads.
type network struct {
	*Model
	trainable bool
	weights   []float32
	filters   []filters
	// transposed has the transposed weights of each dense layer that passes a
	// gradient down.
	transposed []kernel.Matrix
	// passes has each thread's own scratch.
	passes []pass
}

// newNetwork returns a network without weights. Only a trainable one can run backward.
func newNetwork(m *Model, trainable bool) *network {
	n := &network{Model: m, trainable: trainable, transposed: make([]kernel.Matrix, len(m.denses))}
	for i, c := range m.convs {
		n.filters = append(n.filters, c.newFilters(trainable && i > 0))
	}
	for i, d := range m.denses {
		if trainable && (i > 0 || len(m.convs) > 0) {
			n.transposed[i] = d.newTransposed()
		}
	}
	return n
}

func (n *network) load(weights []float32, team *kernel.Team) {
	if len(weights) != n.size {
		panic(fmt.Sprintf("model: got %d weights for a model of %d", len(weights), n.size))
	}
	n.weights = weights
	parts := team.Threads()
	for len(n.passes) < parts {
		n.passes = append(n.passes, nil)
	}
	team.Run(parts, func(_, part int) {
		for i := range n.convs {
			lo, hi := kernel.Share(n.convs[i].outputs(), kernel.Lanes, part, parts)
			n.convs[i].pack(&n.filters[i], weights, lo, hi)
		}
		for i, dst := range n.transposed {
			lo, hi := kernel.Share(dst.Rows.Len(), kernel.Lanes, part, parts)
			n.denses[i].transpose(dst, weights, lo, hi)
		}
	})
}
