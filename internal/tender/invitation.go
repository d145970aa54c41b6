package tender

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/internal/market"
)

// invitationVersion is the format of an invitation.
const invitationVersion = 1

// InvitationKey is the entry of an invitation's ConfigMap that holds it.
const InvitationKey = "invitation.json"

// InvitationName returns the name of a job's invitation in a bidder's namespace. A namespace has no
// dots, so no two jobs share one.
func InvitationName(job types.NamespacedName) string {
	return "invitation." + job.Namespace + "." + job.Name
}

// Notice is what a job tells its bidders. It leaves out the seed, which breaks ties, and where the
// buyer's data is.
type Notice struct {
	Version   int    `json:"version"`
	Job       string `json:"job"`
	Namespace string `json:"namespace"`
	UID       string `json:"uid"`
	// SpecDigest covers the job's whole immutable spec.
	SpecDigest string `json:"specDigest"`

	Currency            string       `json:"currency,omitempty"`
	Rules               market.Rules `json:"rules"`
	ClosesAt            time.Time    `json:"closesAt,omitzero"`
	MinBids             int          `json:"minBids"`
	ExpectedBids        int          `json:"expectedBids,omitempty"`
	MaxBidsPerNamespace int          `json:"maxBidsPerNamespace"`
	EveryRounds         int          `json:"everyRounds,omitempty"`
	KeepWinners         bool         `json:"keepWinners,omitempty"`

	Model    v1alpha1.Model    `json:"model"`
	Training v1alpha1.Training `json:"training"`
	ClipNorm float64           `json:"clipNorm,omitempty"`
	// ID is the id column of a vertical job, which publishes no other.
	ID      string   `json:"id,omitempty"`
	Label   string   `json:"label,omitempty"`
	Columns []string `json:"columns,omitempty"`
	Shape   []int    `json:"shape,omitempty"`
	Classes []string `json:"classes,omitempty"`

	PublicKey string `json:"publicKey"`
}

// Invitation is a notice as it was published. Seals are bound to its bytes, so what a bidder was
// shown is exactly what they consent to, in this release and in later ones.
type Invitation struct {
	Notice
	encoded []byte
	digest  [32]byte
	key     *market.PublicKey
}

// ParseInvitation reads an invitation. White space between its JSON tokens does not matter.
func ParseInvitation(encoded []byte) (*Invitation, error) {
	var compact bytes.Buffer
	if err := json.Compact(&compact, encoded); err != nil {
		return nil, fmt.Errorf("the invitation is not JSON: %w", err)
	}
	in := &Invitation{encoded: compact.Bytes(), digest: sha256.Sum256(compact.Bytes())}
	// An unknown field would be a term that the bidder is not shown.
	decoder := json.NewDecoder(bytes.NewReader(in.encoded))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&in.Notice); err != nil {
		return nil, fmt.Errorf("the invitation is damaged, or needs a newer fedauction: %w", err)
	}
	if in.Version != invitationVersion {
		return nil, fmt.Errorf("the invitation has format version %d; this release reads %d", in.Version, invitationVersion)
	}
	if err := in.Rules.Validate(); err != nil {
		return nil, fmt.Errorf("the invitation's rules: %w", err)
	}
	var err error
	if in.key, err = market.ParsePublicKey([]byte(in.PublicKey)); err != nil {
		return nil, fmt.Errorf("the invitation's key: %w", err)
	}
	return in, nil
}

// MarshalJSON returns the bytes that were published.
func (in *Invitation) MarshalJSON() ([]byte, error) { return in.encoded, nil }

// UnmarshalJSON is ParseInvitation.
func (in *Invitation) UnmarshalJSON(encoded []byte) error {
	parsed, err := ParseInvitation(encoded)
	if err == nil {
		*in = *parsed
	}
	return err
}

// Text returns the invitation indented for people to read.
func (in *Invitation) Text() string {
	var text bytes.Buffer
	_ = json.Indent(&text, in.encoded, "", "  ") // It was parsed, so it is valid.
	return text.String() + "\n"
}

// JobName names the job that the invitation is from.
func (in *Invitation) JobName() types.NamespacedName {
	return types.NamespacedName{Namespace: in.Namespace, Name: in.Job}
}

// Fingerprint identifies the auction key.
func (in *Invitation) Fingerprint() string { return in.key.Fingerprint() }

// Digest identifies the invitation's exact terms.
func (in *Invitation) Digest() [32]byte { return in.digest }

// Seal encrypts a bid's terms for this job alone. An error starts with the field within the terms.
func (in *Invitation) Seal(bid *v1alpha1.ClientBid) (string, error) {
	sealed, errs := in.SealAll(context.Background(), []*v1alpha1.ClientBid{bid})
	return sealed[0], errs[0]
}

// SealAll is Seal for many bids, and far quicker than one by one. Each gets a text or an error.
func (in *Invitation) SealAll(ctx context.Context, bids []*v1alpha1.ClientBid) ([]string, []error) {
	bindings, terms, faults := make([]market.Binding, len(bids)), make([]market.Terms, len(bids)), make([]error, len(bids))
	for i, bid := range bids {
		bindings[i] = in.binding(bid)
		terms[i], faults[i] = TermsOf(bid.Spec.Terms)
	}
	sealed, errs := market.SealAll(ctx, in.key, in.Rules, bindings, terms)
	for i, fault := range faults {
		if fault != nil {
			sealed[i], errs[i] = "", fault
		}
	}
	return sealed, errs
}

// Check returns why the auction would refuse clear terms.
func (in *Invitation) Check(t *v1alpha1.Terms) error {
	terms, err := TermsOf(t)
	if err != nil {
		return err
	}
	return in.Rules.Check(terms)
}

// CheckData returns why a bid's data source does not suit the job, starting with the field.
func (in *Invitation) CheckData(data v1alpha1.DataSource) error {
	switch {
	case !in.Rules.Vertical && data.ID != "":
		return errors.New("spec.data.id: only a vertical job matches rows by id")
	case in.Rules.Vertical && (data.Builtin != "" || data.Split != "" || data.Label != ""):
		return errors.New("spec.data: a vertical bid brings a CSV file with ids and no label")
	}
	return nil
}

// ID returns the market's name for a bid.
func ID(bid *v1alpha1.ClientBid) market.ID {
	return market.ID{Namespace: bid.Namespace, Name: bid.Name}
}

func (in *Invitation) binding(bid *v1alpha1.ClientBid) market.Binding {
	source, _ := json.Marshal(bid.Spec.Data) // It holds only strings.
	binding := market.Binding{Bid: ID(bid), Source: string(source), JobUID: in.UID, JobDigest: in.digest}
	if budget := bid.Spec.PrivacyBudget; budget != nil {
		binding.Ceiling = float64(budget.MaxEpsilon)
		binding.Source += fmt.Sprintf("\nprivacyBudget %q %x", budget.Name, binding.Ceiling)
	}
	return binding
}
