package model

import "github.com/fedauction/fedauction/internal/learn/kernel"

// features takes the records of one panel through a CNN's convolutions and back.
type features struct {
	net *network
	// For each lane, the input of each convolution and then the last output, and
	// the winners of each pooling.
	images  [][][]float32
	winners [][][]int32
	// flat lists the pixels of the last output within a panel's lane.
	flat         kernel.Offsets
	row, scratch []float32

	// For the backward pass: the gradient of the features in each lane, then one
	// record's gradient of the second convolution's input and of the filters.
	deltas, dImage, gradient []float32
	won                      kernel.Patches
}

func newFeatures(net *network) *features {
	last := &net.convs[len(net.convs)-1]
	f := &features{
		net: net, row: make([]float32, product(net.spec.Input)),
		images: make([][][]float32, net.panelRecords()), winners: make([][][]int32, net.panelRecords()),
		flat: kernel.Strided(last.places.Len(), kernel.Lanes),
	}
	scratch := 0
	for _, c := range net.convs {
		scratch = max(scratch, c.patches.Len()*c.out.depth)
	}
	f.scratch = kernel.Floats(scratch)
	if net.trainable {
		f.deltas, f.dImage, f.gradient = newLanes(net.denses[0].in), kernel.Floats(last.in.size()), kernel.Floats(last.gradientEnd())
	}
	return f
}

func (f *features) allocate(lane int) {
	f.images[lane] = [][]float32{kernel.Floats(f.net.convs[0].in.size())}
	for _, c := range f.net.convs {
		f.images[lane] = append(f.images[lane], kernel.Floats(c.out.size()))
		f.winners[lane] = append(f.winners[lane], make([]int32, c.places.Len()*c.out.depth))
	}
}

// forward reads a row, writes its features both to dst and to its lane of the
// panel, and returns its label.
func (f *features) forward(dst, panel []float32, lane int, data Data, row int) int {
	if f.images[lane] == nil {
		f.allocate(lane)
	}
	convs, images := f.net.convs, f.images[lane]
	label := data.Row(row, f.row)
	first, last := &convs[0], &convs[len(convs)-1]
	for channel := range first.in.depth {
		pixels, image := first.sources.Len(), images[0][channel:]
		for pixel, v := range f.row[channel*pixels:][:pixels] {
			image[first.sources.At(pixel)] = v
		}
	}
	for i := range convs {
		convs[i].forward(images[i+1], f.winners[lane][i], images[i], &f.net.filters[i], f.scratch)
	}
	pooled, pixels, depth := images[len(convs)], last.places.Len(), last.out.depth
	for channel := range last.outputs() {
		for pixel := range pixels {
			v, i := pooled[pixel*depth+channel], channel*pixels+pixel
			dst[i], panel[i*kernel.Lanes+lane] = v, v
		}
	}
	return label
}

// backward returns one lane's gradient of the convolutions, which is valid until
// the next call.
func (f *features) backward(lane int) []float32 {
	first, second := &f.net.convs[0], &f.net.convs[1]
	images, winners := f.images[lane], f.winners[lane]
	clear(f.dImage)
	delta := planes{data: f.deltas[lane:], stride: f.flat.Len() * kernel.Lanes, pixels: f.flat}
	second.backward(f.gradient, f.dImage, delta, winners[1], images[1], &f.net.filters[1], &f.won)
	delta = planes{data: f.dImage, stride: 1, pixels: first.places}
	first.backward(f.gradient, nil, delta, winners[0], images[0], nil, &f.won)
	return f.gradient
}
