// Package report defines report.json, the account of a job that its owner receives. It holds the
// winners' contracts and never a cost or a loser's terms.
package report

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/fedauction/fedauction/internal/learn/metrics"
	"github.com/fedauction/fedauction/internal/market"
)

// Version is the format of report.json.
const Version = 1

// The files that a finished job leaves.
const (
	ModelFile  = "model.safetensors"
	ReportFile = "report.json"
)

// Files lists the files that a finished job leaves.
func Files() []string { return []string{ModelFile, ReportFile} }

// Market is the part of the report that is known before training.
type Market struct {
	Job      string       `json:"job"`
	Budget   market.Money `json:"budget"`
	Auctions []Auction    `json:"auctions"`
}

// Report is the account of a finished job.
type Report struct {
	Market
	Version int `json:"version"`
	// Outcome is Succeeded, Failed, Ended (early, by the buyer) or Suspended.
	Outcome  string         `json:"outcome"`
	Failure  string         `json:"failure,omitempty"`
	Currency string         `json:"currency,omitempty"`
	Paid     market.Money   `json:"paid"`
	Clients  []Client       `json:"clients"`
	Rounds   []Round        `json:"rounds"`
	Final    metrics.Scores `json:"final"`
	*Vertical
}

// SettlementFile holds a Settlement, for a job that has one.
const SettlementFile = "settlement.json"

// Settlement is the final pay of a job that was deleted while its aggregator could not be asked. It
// overrides the report.
type Settlement struct {
	Version int          `json:"version"`
	Rounds  int          `json:"rounds"`
	Paid    market.Money `json:"paid"`
	// Clients lists the first thousand.
	Clients []Pay `json:"clients"`
}

// Pay is what one client is owed.
type Pay struct {
	Name
	Paid market.Money `json:"paid"`
}

// Auction is the result of one auction and its negotiation.
type Auction struct {
	FromRound int       `json:"fromRound"`
	Bids      int       `json:"bids"`
	Opened    int       `json:"opened"`
	Price     float64   `json:"price"`
	Winners   []Winner  `json:"winners"`
	Refused   []Refusal `json:"refused"`
}

// Name identifies a client by its bid.
type Name struct {
	Client    string `json:"client"`
	Namespace string `json:"namespace"`
}

// NameOf returns the report's name for a client.
func NameOf(id market.ID) Name { return Name{Client: id.Name, Namespace: id.Namespace} }

// Winner is a contract.
type Winner struct {
	Name
	Samples       int                `json:"samples,omitempty"`
	Epsilon       float64            `json:"epsilon,omitempty"`
	Payment       market.Money       `json:"payment"`
	AgreedEpsilon float64            `json:"agreedEpsilon,omitempty"`
	Bonus         market.Money       `json:"bonus"`
	Attributes    map[string]float64 `json:"attributes,omitempty"`
}

// Refusal is a bid that was turned away.
type Refusal struct {
	Name
	Reason string `json:"reason"`
}

// Client is what a winner delivered, earned and spent.
type Client struct {
	Name
	RoundsDelivered int          `json:"roundsDelivered"`
	Paid            market.Money `json:"paid"`
	EpsilonSpent    float64      `json:"epsilonSpent"`
	Delta           float64      `json:"delta"`
	NoiseMultiplier float64      `json:"noiseMultiplier"`
	SamplingRate    float64      `json:"samplingRate"`
	Steps           int          `json:"steps"`
	// Settlement is the part of Paid that is owed for an early end.
	Settlement market.Money `json:"settlement,omitempty"`
	// NoisyRows is a real client's row count plus Gaussian noise of deviation CountNoise, which
	// EpsilonSpent includes.
	NoisyRows  *int    `json:"noisyRows,omitempty"`
	CountNoise float64 `json:"countNoise,omitempty"`
}

// Round is one committed round, with its model's scores on the evaluation data.
type Round struct {
	Round        int     `json:"round"`
	Participants int     `json:"participants"`
	Seconds      float64 `json:"seconds"`
	Accuracy     float64 `json:"accuracy"`
	Loss         float64 `json:"loss"`
	F1           float64 `json:"f1"`
}

// NewAuction reports an auction. The clients that it was called to replace count as refused.
func NewAuction(fromRound int, result market.Result, dropped []market.Refusal) Auction {
	auction := Auction{
		FromRound: fromRound, Bids: result.Bids, Opened: result.Opened, Price: result.Price,
		Winners: []Winner{}, Refused: []Refusal{},
	}
	for _, c := range result.Winners {
		auction.Winners = append(auction.Winners, Winner{
			Name: NameOf(c.Client), Samples: c.Samples, Epsilon: c.Epsilon, Attributes: c.Attributes,
			Payment: c.Payment, AgreedEpsilon: c.AgreedEpsilon, Bonus: c.Bonus,
		})
	}
	for _, r := range slices.Concat(dropped, result.Refused) {
		auction.Refused = append(auction.Refused, Refusal{Name: NameOf(r.Client), Reason: r.Reason})
	}
	return auction
}

// Write prints a Market or a Report as indented JSON.
func Write[T Market | Report](w io.Writer, report T) error {
	var shown any = report
	if whole, ok := shown.(Report); ok && whole.Vertical != nil {
		shown = showVertical(whole)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(shown)
}
