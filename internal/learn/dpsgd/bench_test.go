package dpsgd

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/fedauction/fedauction/internal/learn/model"
)

// table is data in memory.
type table struct {
	values []float32
	labels []int
}

func (t table) Len() int { return len(t.labels) }

func (t table) Row(i int, dst []float32) int {
	copy(dst, t.values[i*len(dst):])
	return t.labels[i]
}

func randomTable(spec model.Spec, records int) table {
	random, size := rand.New(rand.NewPCG(1, 2)), records
	for _, n := range spec.Input {
		size *= n
	}
	t := table{make([]float32, size), make([]int, records)}
	for i := range t.values {
		t.values[i] = random.Float32()
	}
	for i := range t.labels {
		t.labels[i] = random.IntN(spec.Classes)
	}
	return t
}

func mustNew(tb testing.TB, spec model.Spec) *model.Model {
	tb.Helper()
	m, err := model.New(spec)
	if err != nil {
		tb.Fatal(err)
	}
	return m
}

func mlp(input int, activation string, classes int, hidden ...int) model.Spec {
	return model.Spec{Architecture: model.MLP, Input: []int{input}, Hidden: hidden, Activation: activation, Classes: classes}
}

func cnn(channels, height, width, first, second int) model.Spec {
	return model.Spec{Architecture: model.CNN, Input: []int{channels, height, width}, Channels: []int{first, second}, Classes: 10}
}

func logistic(input, classes int) model.Spec {
	return model.Spec{Architecture: model.Logistic, Input: []int{input}, Classes: classes}
}

var benchmarks = []struct {
	name string
	spec model.Spec
}{
	{"mlp", mlp(784, "Sigmoid", 10, 200)},
	{"cnn", cnn(1, 28, 28, 16, 32)},
	{"logistic", logistic(784, 10)},
	{"binary-logistic", logistic(784, 2)},
	{"table-logistic", logistic(30, 2)},
	{"table-mlp", mlp(30, "ReLU", 2, 33, 17)},
	{"odd-mlp", mlp(787, "Tanh", 11, 301, 97, 53)},
	{"wide-mlp", mlp(3072, "ReLU", 10, 1024, 1024)},
	{"deep-mlp", mlp(784, "Sigmoid", 10, 1000, 1000, 1000)},
	{"colour-cnn", cnn(3, 32, 32, 16, 32)},
	{"odd-cnn", cnn(3, 29, 35, 7, 19)},
	{"wide-cnn", cnn(3, 32, 32, 64, 128)},
}

const benchmarkRows = 8192

// BenchmarkTrain makes calls of five steps, as a job does. Set the threads with -cpu.
func BenchmarkTrain(b *testing.B) {
	for _, bench := range benchmarks {
		b.Run(bench.name, func(b *testing.B) {
			m, data := mustNew(b, bench.spec), randomTable(bench.spec, benchmarkRows)
			for _, batch := range []float64{1, 32, 256, 1024} {
				b.Run(fmt.Sprint("batch=", batch), func(b *testing.B) {
					trainer, weights := NewTrainer(m, runtime.GOMAXPROCS(0)), m.Init(1)
					p := Params{Steps: 5, SamplingRate: batch / benchmarkRows, Divisor: batch, NoiseMultiplier: 1, ClipNorm: 1, LearningRate: 0.05}
					for call := 0; b.Loop(); call++ {
						if err := trainer.Train(b.Context(), weights, data, p, [32]byte{byte(call), byte(call >> 8)}); err != nil {
							b.Fatal(err)
						}
					}
					b.ReportMetric(float64(b.N*p.Steps)*batch/b.Elapsed().Seconds(), "records/s")
				})
			}
		})
	}
}

func BenchmarkLogits(b *testing.B) {
	for _, bench := range benchmarks {
		b.Run(bench.name, func(b *testing.B) {
			m, data := mustNew(b, bench.spec), randomTable(bench.spec, benchmarkRows)
			weights := m.Init(1)
			for b.Loop() {
				m.Logits(weights, data, runtime.GOMAXPROCS(0))
			}
			b.ReportMetric(float64(b.N*benchmarkRows)/b.Elapsed().Seconds(), "records/s")
		})
	}
}
