package vertical

import (
	"cmp"
	"slices"

	"github.com/fedauction/fedauction/internal/learn/metrics"
)

// rocPoints is the most points in a ROC curve.
const rocPoints = 64

// Result is what the owner gets from a session. Running the session again on the
// same tables gives the same one, but for the bytes of State.
type Result struct {
	// State is opaque. Store it, and pass it to the next session.
	State []byte `json:"state"`
	// Losses has the approximate training loss after each of the session's rounds.
	Losses []float64 `json:"losses"`
	Rows   Rows      `json:"rows"`
	// Joint scores the model after LastRound on the test rows.
	Joint Evaluation `json:"joint"`
	// Baseline does the same for the owner's columns alone, trained on this
	// session's rows from round 1 to LastRound.
	Baseline Evaluation `json:"baseline"`
	// Model is nil unless the session is Final.
	Model *Model `json:"model,omitempty"`
}

// Evaluation says how well a model did on the test rows.
type Evaluation struct {
	Scores metrics.Scores `json:"scores"`
	// ROC has at most 64 points, and takes the second class as positive.
	ROC []metrics.Point `json:"roc"`
}

// Model gives the log odds of the second class as Bias plus the sum over columns
// of Weight × (value − Mean) / Deviation.
type Model struct {
	Classes []string `json:"classes"`
	Bias    float64  `json:"bias"`
	// Columns are the owner's and then each party's, in the order of their tables.
	Columns []Column `json:"columns"`
}

// Column is one input of a Model. A constant one has weight 0 and deviation 1.
type Column struct {
	// Party is a party's name, or Owner.
	Party     string  `json:"party"`
	Name      string  `json:"name"`
	Weight    float64 `json:"weight"`
	Mean      float64 `json:"mean"`
	Deviation float64 `json:"deviation"`
}

// scored is a test row without its id.
type scored struct {
	margin float32
	label  int32
}

// evaluate sorts the rows, so that not even rounding depends on their shuffle.
func evaluate(rows []scored) Evaluation {
	slices.SortFunc(rows, func(a, b scored) int { return cmp.Or(cmp.Compare(a.margin, b.margin), cmp.Compare(a.label, b.label)) })
	margins, labels := make([]float32, len(rows)), make([]int32, len(rows))
	for i, row := range rows {
		margins[i], labels[i] = row.margin, row.label
	}
	return Evaluation{metrics.Binary(margins, labels), metrics.ROC(margins, labels, rocPoints)}
}
