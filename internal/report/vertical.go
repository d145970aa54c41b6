package report

import "github.com/fedauction/fedauction/internal/learn/metrics"

// Vertical is what a vertical job adds to a report.
type Vertical struct {
	// Baseline scores the owner's columns alone, on the same rows as Final.
	Baseline    metrics.Scores  `json:"baseline"`
	ROC         []metrics.Point `json:"roc"`
	BaselineROC []metrics.Point `json:"baselineROC"`
	TrainRows   int             `json:"trainRows"`
	TestRows    int             `json:"testRows"`
}

// NoPrivacy keeps privacy figures out of JSON when it is embedded above a Client. A vertical client
// has no ε, and a zero would claim that it gave nothing away.
type NoPrivacy struct {
	EpsilonSpent    *struct{} `json:"epsilonSpent,omitempty"`
	Delta           *struct{} `json:"delta,omitempty"`
	NoiseMultiplier *struct{} `json:"noiseMultiplier,omitempty"`
	SamplingRate    *struct{} `json:"samplingRate,omitempty"`
	Steps           *struct{} `json:"steps,omitempty"`
}

// showVertical leaves out the figures that a vertical job does not have. Its rounds have the
// training loss, and only the last of each session is scored on the test rows.
func showVertical(r Report) any {
	type below struct{ Client }
	type client struct {
		below
		NoPrivacy
	}
	type round struct {
		Round
		Accuracy float64 `json:"accuracy,omitempty"`
		F1       float64 `json:"f1,omitempty"`
	}
	shown := struct {
		Report
		Clients []client `json:"clients"`
		Rounds  []round  `json:"rounds"`
	}{Report: r}
	for _, c := range r.Clients {
		shown.Clients = append(shown.Clients, client{below: below{c}})
	}
	for _, each := range r.Rounds {
		shown.Rounds = append(shown.Rounds, round{Round: each, Accuracy: each.Accuracy, F1: each.F1})
	}
	return shown
}
