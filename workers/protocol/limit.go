package protocol

import (
	"encoding/json"
	"strings"

	"github.com/fedauction/fedauction/internal/learn/accountant"
	"github.com/fedauction/fedauction/internal/market"
)

// Trainable reports whether every contract up to an ε has a mechanism within a limit. The hardest
// is the largest ε, whose row count takes the most, without sampling.
func (p Plan) Trainable(epsilon float64, limit accountant.Limit) bool {
	_, err := p.Mechanism(Contract{Contract: market.Contract{Samples: 1, Epsilon: epsilon, AgreedEpsilon: epsilon}, Limit: &limit})
	return err == nil
}

// Whole returns all that a mechanism releases in a job: the count and every round.
func (p Plan) Whole(m Mechanism) []accountant.Segment {
	m.Round.Steps *= p.Rounds
	return []accountant.Segment{m.Count, m.Round}
}

// PublicLimit returns the limit to put in a roster for a contract whose worker keeps another. It
// gives the same mechanism and tells nothing more, whereas the true order would tell the buyer the
// size of the client's lifetime budget. It is nil if the true limit adds no noise.
func (p Plan) PublicLimit(c market.Contract, limit accountant.Limit) (*accountant.Limit, error) {
	const order = 2
	limited, err := p.Mechanism(Contract{Contract: c, Limit: &limit})
	if err != nil {
		return nil, err
	}
	if free, err := p.Mechanism(Contract{Contract: c}); err != nil || free == limited {
		return nil, err
	}
	// The margin is far above rounding and far below the gap to the next multiplier.
	whole := p.Whole(limited)
	return &accountant.Limit{Order: order, RDP: accountant.RDP(whole[:1], order) + accountant.RDP(whole[1:], order)*(1+1e-6)}, nil
}

// CloseConfig has a worker close its ledger for good, in place of training.
type CloseConfig struct {
	JobUID string    `json:"jobUID"`
	Client market.ID `json:"client"`
	// Weights is the size of the model.
	Weights int `json:"weights"`
	// Order is the Rényi order to state the total at.
	Order float64 `json:"order"`
}

// LastWord is the total of a closed ledger. It is the error that a closing worker ends with, so it
// reaches the operator as the pod's termination message and never passes the aggregator.
type LastWord struct {
	JobUID string  `json:"jobUID"`
	Order  float64 `json:"order"`
	RDP    float64 `json:"rdp"`
}

const lastWordPrefix = "the ledger is closed (v1): "

func (w LastWord) Error() string {
	encoded, _ := json.Marshal(w) // A total that is not finite gives no text, and so counts as unknown.
	return lastWordPrefix + string(encoded)
}

// ParseLastWord reads a termination message.
func ParseLastWord(message string) (word LastWord, ok bool) {
	encoded, ok := strings.CutPrefix(message, lastWordPrefix)
	return word, ok && json.Unmarshal([]byte(encoded), &word) == nil
}
