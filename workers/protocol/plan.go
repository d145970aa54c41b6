// Package protocol defines what the operator, the aggregator and the workers tell each other. A
// local run passes the same values in memory.
package protocol

import (
	"fmt"

	"github.com/fedauction/fedauction/internal/learn/accountant"
	"github.com/fedauction/fedauction/internal/learn/dataset"
	"github.com/fedauction/fedauction/internal/learn/dpsgd"
	"github.com/fedauction/fedauction/internal/learn/model"
	"github.com/fedauction/fedauction/internal/market"
	"github.com/fedauction/fedauction/internal/report"
)

// Plan says what to train and how. A real client's worker has it from the operator, never from the
// aggregator.
type Plan struct {
	JobUID       string         `json:"jobUID"`
	Model        model.Spec     `json:"model"`
	Schema       dataset.Schema `json:"schema"`
	Rounds       int            `json:"rounds"`
	LocalSteps   int            `json:"localSteps"`
	BatchSize    int            `json:"batchSize"`
	LearningRate float64        `json:"learningRate"`
	ClipNorm     float64        `json:"clipNorm"`
	Delta        float64        `json:"delta"`
}

// Mechanism is the Poisson-sampled Gaussian mechanism that a client runs. The sampler and the
// accountant both read this one value.
type Mechanism struct {
	SamplingRate    float64 `json:"samplingRate"`
	NoiseMultiplier float64 `json:"noiseMultiplier"`
	StepsPerRound   int     `json:"stepsPerRound"`
	Delta           float64 `json:"delta"`
}

// Mechanism returns the least noisy mechanism that keeps all rounds within epsilon.
func (p Plan) Mechanism(samples int, epsilon float64) (Mechanism, error) {
	rate := min(1, float64(p.BatchSize)/float64(samples))
	multiplier, err := accountant.NoiseMultiplier(rate, p.Rounds*p.LocalSteps, epsilon, p.Delta)
	if err != nil {
		return Mechanism{}, fmt.Errorf("calibrating the noise: %w", err)
	}
	return Mechanism{SamplingRate: rate, NoiseMultiplier: multiplier, StepsPerRound: p.LocalSteps, Delta: p.Delta}, nil
}

// Spent returns the ε that so many rounds use.
func (m Mechanism) Spent(rounds int) float64 {
	return accountant.Epsilon(m.SamplingRate, m.NoiseMultiplier, rounds*m.StepsPerRound, m.Delta)
}

// Round returns the DP-SGD parameters of one round. The divisor comes from the declared samples,
// since the true count is private.
func (p Plan) Round(m Mechanism, samples int) dpsgd.Params {
	return dpsgd.Params{
		Steps: m.StepsPerRound, SamplingRate: m.SamplingRate, NoiseMultiplier: m.NoiseMultiplier,
		Divisor: m.SamplingRate * float64(samples), ClipNorm: p.ClipNorm, LearningRate: p.LearningRate,
	}
}

// Account returns what a client has earned and spent once so many of its updates are accepted.
func (p Plan) Account(c market.Contract, delivered int) (report.Client, error) {
	m, err := p.Mechanism(c.Samples, c.AgreedEpsilon)
	if err != nil {
		return report.Client{}, err
	}
	return report.Client{
		Name: report.NameOf(c.Client), RoundsDelivered: delivered, Paid: c.Earned(delivered, p.Rounds),
		EpsilonSpent: m.Spent(delivered), Delta: m.Delta,
		NoiseMultiplier: m.NoiseMultiplier, SamplingRate: m.SamplingRate, Steps: delivered * m.StepsPerRound,
	}, nil
}
