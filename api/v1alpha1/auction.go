package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Auction says who may bid, until when, and how bids are ranked. It closes when expectedBids are
// in, or at the deadline with at least minBids. If expectedBids, biddingWindow and closesAt are all
// left out, the window is 24h.
// +kubebuilder:validation:XValidation:rule="!has(self.biddingWindow) || !has(self.closesAt)",message="give biddingWindow or closesAt, not both"
// +kubebuilder:validation:XValidation:rule="!has(self.minBids) || !has(self.expectedBids) || self.minBids <= self.expectedBids",message="must not be above expectedBids",fieldPath=".minBids"
// +kubebuilder:validation:XValidation:rule="!has(self.maxBidsPerNamespace) || has(self.bidderNamespaces)",message="needs bidderNamespaces",fieldPath=".maxBidsPerNamespace"
// +kubebuilder:validation:XValidation:rule="!has(self.maxPayment) || self.maxPayment > 0.0",message="must be greater than 0",fieldPath=".maxPayment"
type Auction struct {
	// Mechanism picks the winners and their pay.
	// +kubebuilder:default=Threshold
	// +kubebuilder:validation:Enum=Threshold
	// +optional
	Mechanism string `json:"mechanism,omitempty"`

	// MaxPayment is the most that one client is paid, bonus included.
	// +optional
	MaxPayment Amount `json:"maxPayment,omitempty"`

	// MinBids is the fewest bids that the auction closes on. It is 1 unless given.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000
	// +optional
	MinBids int32 `json:"minBids,omitempty"`

	// ExpectedBids closes the auction as soon as this many bids are in.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000
	// +optional
	ExpectedBids int32 `json:"expectedBids,omitempty"`

	// BiddingWindow sets the deadline this long after the invitations go out, such as 90m or 72h.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(h|m|s|ms)){1,4}$') && duration(self) > duration('0s')",message="must be a positive duration in h, m and s, such as 90m or 72h"
	// +optional
	BiddingWindow *metav1.Duration `json:"biddingWindow,omitempty"`

	// ClosesAt sets the deadline, such as 2027-03-01T12:00:00Z.
	// +kubebuilder:validation:Format=date-time
	// +kubebuilder:validation:MaxLength=40
	// +optional
	ClosesAt string `json:"closesAt,omitempty"`

	// BidderNamespaces selects the namespaces to invite besides the job's own.
	// +optional
	BidderNamespaces *metav1.LabelSelector `json:"bidderNamespaces,omitempty"`

	// MaxBidsPerNamespace is how many bids another namespace may enter. It is 1 unless given.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000
	// +optional
	MaxBidsPerNamespace int32 `json:"maxBidsPerNamespace,omitempty"`

	// Score says what a bid is worth to the buyer.
	// +kubebuilder:default={}
	// +optional
	Score Score `json:"score,omitzero"`
}

// Score says what a bid is worth to the buyer.
type Score struct {
	// Form is Product, the product of value^weight, or FLRNDP, which is
	// exp(ε − max ε)^weight × ln(max samples / samples)^weight.
	// +kubebuilder:default=Product
	// +kubebuilder:validation:Enum=Product;FLRNDP
	// +optional
	Form string `json:"form,omitempty"`

	// Attributes give weights and bounds. The default weights are samples 1 and epsilon 0.3, or 0.4
	// and 0.6 for FLRNDP. Once any entry gives a weight, only the listed attributes count.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	// +optional
	Attributes []Attribute `json:"attributes,omitempty"`
}

// Attribute is one of the values that a bid is scored on.
// +kubebuilder:validation:XValidation:rule="!has(self.min) || !has(self.max) || self.min <= self.max",message="min must not be above max"
type Attribute struct {
	// Name is the value to score.
	// +kubebuilder:validation:Enum=samples;epsilon
	Name string `json:"name"`

	// Weight is the attribute's exponent. With 0 only its bounds apply.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10
	// +optional
	Weight *float64 `json:"weight,omitempty"`

	// Min is the smallest value that a bid may have.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Min *float64 `json:"min,omitempty"`

	// Max is the largest value that a bid may have.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:ExclusiveMinimum=true
	// +optional
	Max *float64 `json:"max,omitempty"`
}

// Patience is the discount factor of one side in the bargain. The more patient side keeps more.
// +kubebuilder:validation:Minimum=0
// +kubebuilder:validation:ExclusiveMinimum=true
// +kubebuilder:validation:Maximum=1
// +kubebuilder:validation:ExclusiveMaximum=true
type Patience float64

// Negotiation buys a larger ε from winners who offer one.
type Negotiation struct {
	// Budget is the part of spec.budget that the auction leaves for bonuses. Bonuses may also use
	// what the auction does not spend.
	// +kubebuilder:default=0
	// +optional
	Budget Amount `json:"budget,omitempty"`

	// BuyerPatience is the buyer's discount factor.
	// +kubebuilder:default=0.9
	// +optional
	BuyerPatience Patience `json:"buyerPatience,omitempty"`

	// ClientPatience is the clients' discount factor.
	// +kubebuilder:default=0.9
	// +optional
	ClientPatience Patience `json:"clientPatience,omitempty"`

	// ValuePerScore is what a unit of score is worth to the buyer. It is the auction's price
	// unless given.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:ExclusiveMinimum=true
	// +kubebuilder:validation:Maximum=1000000000
	// +optional
	ValuePerScore float64 `json:"valuePerScore,omitempty"`
}
