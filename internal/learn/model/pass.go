package model

import (
	"math"

	"github.com/fedauction/fedauction/internal/learn/kernel"
)

// pass is one thread's scratch for taking a panel of records through a network.
// Lanes beyond the records hold stale values, which reach no result.
type pass struct {
	net    *network
	rows   []int
	labels [kernel.Lanes]int
	// values holds a panel for the input of each dense layer, then the logits.
	values [][]float32
	// features is nil unless the model is a CNN, as is the gradient of its output.
	features  *features
	dFeatures []float32

	squares, inputSquares, deltaSquares [kernel.Lanes]float64
	factors                             [kernel.Lanes]float32
}

func newPass(net *network) *pass {
	p := &pass{net: net, values: [][]float32{newPanel(net.denses[0].in)}}
	for _, d := range net.denses {
		p.values = append(p.values, newPanel(d.out))
	}
	if len(net.convs) > 0 {
		p.features = newFeatures(net)
	}
	return p
}

// lanes returns the number of lanes worth computing.
func (p *pass) lanes() int { return kernel.RoundUp(len(p.rows), kernel.Vector) }

// forward returns the panel of logits for p.rows. It leaves the inputs of the
// first dense layer in inputs.
func (p *pass) forward(data Data, inputs kernel.Dense) []float32 {
	denses := p.net.denses
	for lane, row := range p.rows {
		dst := inputs.Data[lane*inputs.Stride:][:denses[0].in]
		if p.features != nil {
			p.labels[lane] = p.features.forward(dst, p.values[0], lane, data, row)
		} else {
			p.labels[lane] = data.Row(row, dst)
		}
	}
	if p.features == nil {
		kernel.Transpose(asDense(p.values[0]), inputs, p.lanes(), len(p.values[0])/kernel.Lanes)
	}
	for i := range denses {
		if i > 0 {
			p.net.activation.Apply(p.input(i))
		}
		denses[i].forward(p.values[i+1], p.values[i], p.net.weights, p.lanes())
	}
	return p.values[len(denses)][:p.net.spec.Classes*kernel.Lanes]
}

// input returns the panel of inputs of a dense layer.
func (p *pass) input(layer int) []float32 {
	return p.values[layer][:p.net.denses[layer].in*kernel.Lanes]
}

// lossGradient sets delta to the gradient of the cross-entropy of the logits: their
// softmax, less one at the label. A label that is no class makes it NaN.
func (p *pass) lossGradient(delta, logits []float32) {
	for lane := range p.rows {
		largest := logits[lane]
		for i := lane; i < len(logits); i += kernel.Lanes {
			largest = max(largest, logits[i])
		}
		for i := lane; i < len(logits); i += kernel.Lanes {
			delta[i] = logits[i] - largest
		}
	}
	kernel.Exp(delta)
	for lane := range p.rows {
		var total float32
		for i := lane; i < len(delta); i += kernel.Lanes {
			total += delta[i]
		}
		p.factors[lane] = 1 / total
	}
	kernel.ScaleLanes(delta, &p.factors)
	for lane, label := range p.labels[:len(p.rows)] {
		if label >= 0 && label < p.net.spec.Classes {
			delta[label*kernel.Lanes+lane]--
		} else {
			delta[lane] = float32(math.NaN())
		}
	}
}
