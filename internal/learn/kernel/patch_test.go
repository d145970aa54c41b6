package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPoolMatchesTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		windows, channels := 1+random.IntN(9), Vector*(1+random.IntN(4))
		// Small integers make ties and exact zeros common.
		conv := make([]float32, (Window*windows+1)*channels)
		for i := range conv {
			conv[i] = float32(random.IntN(5) - 3)
		}
		bias := conv[Window*windows*channels:]
		places, patches := Strided(windows, channels+3), Strided(Window*windows, 7)
		got, gotWinners := make([]float32, windows*(channels+3)), make([]int32, (windows+1)*channels)
		want, wantWinners := slices.Clone(got), slices.Clone(gotWinners)
		Pool(got, places, gotWinners, conv, patches, bias)
		poolGo(want, places.at, wantWinners, conv, patches.at, bias)
		if !slices.Equal(got, want) || !slices.Equal(gotWinners, wantWinners) {
			t.Fatalf("got %v from %v, want %v from %v", got, gotWinners, want, wantWinners)
		}
	}
}

func TestPatchesMatchTwins(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	var p Patches
	for range 1000 {
		const channels, channel = Vector, 3
		width, windows := 1+random.IntN(48), 1+random.IntN(12)
		patches, delta := Strided(Window*windows, 3), normals(random, 2*windows)
		winners := slices.Repeat([]int32{-1}, windows*channels)
		var terms []term
		var weight float32
		for w := range windows {
			if random.IntN(3) > 0 {
				winner := patches.at[Window*w+random.IntN(Window)]
				winners[w*channels+channel], weight = winner, weight+delta[2*w]
				terms = append(terms, term{winner, delta[2*w]})
			}
		}
		p.Select(winners, channel, channels, patches, delta, Strided(windows, 2))
		mustBeClose(t, "weight", []float32{p.Weight()}, []float32{weight}, 1e-5)

		size, stride := PatchRows*width, width+random.IntN(20)
		image := normals(random, (PatchRows-1)*stride+patches.max+width)
		got := normals(random, size+Vector)
		want := slices.Clone(got)
		p.Gather(got[:size], Dense{image, stride})
		gatherGo(want[:size], Dense{image, stride}, terms)
		mustBeClose(t, "gather", got, want, 1e-5)
		if width%Vector == 0 {
			wantImage := slices.Clone(image)
			p.Scatter(Dense{image, stride}, got[:size])
			scatterGo(Dense{wantImage, stride}, got[:size], terms)
			mustBeClose(t, "scatter", image, wantImage, 1e-4)
		}
	}
}
