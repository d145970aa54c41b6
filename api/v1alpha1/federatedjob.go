package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// FederatedJob posts a budget for training a model on data that others hold.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=fjob,categories=fedauction
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name="Winners",type=integer,JSONPath=`.status.winners`
// +kubebuilder:printcolumn:name="Round",type=integer,JSONPath=`.status.round`
// +kubebuilder:printcolumn:name="Rounds",type=integer,JSONPath=`.spec.training.rounds`
// +kubebuilder:printcolumn:name="Accuracy",type=number,JSONPath=`.status.metrics.accuracy`
// +kubebuilder:printcolumn:name="Paid",type=number,JSONPath=`.status.paid`
// +kubebuilder:printcolumn:name="Budget",type=number,JSONPath=`.spec.budget`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 57",message="metadata.name must have at most 57 characters"
type FederatedJob struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec JobSpec `json:"spec"`

	// +kubebuilder:default={observedGeneration:-1}
	// +optional
	Status JobStatus `json:"status,omitzero"`
}

// OwnData returns the data that the job's owner brings, and the field that names it.
func (j *FederatedJob) OwnData() (field string, data DataSource) {
	if j.Spec.Vertical != nil {
		return "spec.vertical.data", j.Spec.Vertical.Data
	}
	return "spec.evaluation.data", j.Spec.Evaluation.Data
}

// FederatedJobList is a list of jobs.
// +kubebuilder:object:root=true
type FederatedJobList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []FederatedJob `json:"items"`
}

// JobSpec is what bidders consent to, so only suspend, pod and storage.retentionPolicy can change.
// +kubebuilder:validation:XValidation:rule="self.seed == oldSelf.seed",message="is immutable",fieldPath=".seed"
// +kubebuilder:validation:XValidation:rule="self.budget == oldSelf.budget",message="is immutable",fieldPath=".budget"
// +kubebuilder:validation:XValidation:rule="has(self.currency) == has(oldSelf.currency) && (!has(self.currency) || self.currency == oldSelf.currency)",message="is immutable",fieldPath=".currency"
// +kubebuilder:validation:XValidation:rule="self.auction == oldSelf.auction",message="is immutable",fieldPath=".auction"
// +kubebuilder:validation:XValidation:rule="has(self.negotiation) == has(oldSelf.negotiation) && (!has(self.negotiation) || self.negotiation == oldSelf.negotiation)",message="is immutable",fieldPath=".negotiation"
// +kubebuilder:validation:XValidation:rule="self.model == oldSelf.model",message="is immutable",fieldPath=".model"
// +kubebuilder:validation:XValidation:rule="self.training == oldSelf.training",message="is immutable",fieldPath=".training"
// +kubebuilder:validation:XValidation:rule="self.privacy == oldSelf.privacy",message="is immutable",fieldPath=".privacy"
// +kubebuilder:validation:XValidation:rule="has(self.evaluation) == has(oldSelf.evaluation) && (!has(self.evaluation) || self.evaluation == oldSelf.evaluation)",message="is immutable",fieldPath=".evaluation"
// +kubebuilder:validation:XValidation:rule="has(self.vertical) == has(oldSelf.vertical) && (!has(self.vertical) || self.vertical == oldSelf.vertical)",message="is immutable",fieldPath=".vertical"
// +kubebuilder:validation:XValidation:rule="has(self.evaluation) || has(self.vertical)",message="is required, unless the job is vertical",fieldPath=".evaluation",reason=FieldValueRequired
// +kubebuilder:validation:XValidation:rule="!has(self.vertical) || !(has(self.evaluation) || has(self.simulation) || has(self.negotiation))",message="cannot go with evaluation, simulation or negotiation",fieldPath=".vertical"
// +kubebuilder:validation:XValidation:rule="!has(self.vertical) || self.model.architecture == 'Logistic'",message="must be Logistic in a vertical job",fieldPath=".model.architecture"
// +kubebuilder:validation:XValidation:rule="!has(self.vertical) || (self.training.localSteps == 5 && self.training.batchSize == 64 && !has(self.training.quorum))",message="a vertical round is one step on all rows with all parties, so leave out localSteps, batchSize and quorum",fieldPath=".training"
// +kubebuilder:validation:XValidation:rule="!has(self.vertical) || (self.privacy.delta == 0.00001 && self.privacy.clipNorm == 1.0 && self.privacy.maxEpsilon == 10.0)",message="must be left out, since a vertical job is not differentially private",fieldPath=".privacy"
// +kubebuilder:validation:XValidation:rule="has(self.simulation) == has(oldSelf.simulation) && (!has(self.simulation) || self.simulation == oldSelf.simulation)",message="is immutable",fieldPath=".simulation"
// +kubebuilder:validation:XValidation:rule="self.budget > 0.0",message="must be greater than 0",fieldPath=".budget"
// +kubebuilder:validation:XValidation:rule="!has(self.negotiation) || self.budget <= 0.0 || self.negotiation.budget < self.budget",message="must be less than spec.budget, which includes it",fieldPath=".negotiation.budget"
// +kubebuilder:validation:XValidation:rule="has(self.simulation) || has(self.auction.maxPayment)",message="is required: only a simulation may leave it out",fieldPath=".auction.maxPayment",reason=FieldValueRequired
// +kubebuilder:validation:XValidation:rule="!has(self.simulation) || !(has(self.auction.minBids) || has(self.auction.expectedBids) || has(self.auction.biddingWindow) || has(self.auction.closesAt) || has(self.auction.bidderNamespaces))",message="a simulation takes no bids, so leave out minBids, expectedBids, biddingWindow, closesAt and bidderNamespaces",fieldPath=".auction"
// +kubebuilder:validation:XValidation:rule="has(self.simulation) || (has(self.vertical) && has(self.auction.score.attributes)) || !(has(self.auction.bidderNamespaces) || self.auction.score.form == 'FLRNDP') || (has(self.auction.score.attributes) && self.auction.score.attributes.exists(a, a.name == 'samples' && has(a.max)))",message="must give samples a max when the job admits other namespaces or uses the FLRNDP form",fieldPath=".auction.score.attributes"
// +kubebuilder:validation:XValidation:rule="!has(self.auction.bidderNamespaces) || !has(self.auction.score.attributes) || self.auction.score.attributes.all(a, a.name == 'epsilon' || has(a.max))",message="each needs a max when the job admits other namespaces, or one typo wins everything",fieldPath=".auction.score.attributes"
// +kubebuilder:validation:XValidation:rule="!has(self.negotiation) || self.auction.mechanism == 'Threshold' || has(self.negotiation.valuePerScore)",message="is required with FirstScore and SecondScore",fieldPath=".negotiation.valuePerScore",reason=FieldValueRequired
// +kubebuilder:validation:XValidation:rule="!has(self.auction.everyRounds) || (self.auction.everyRounds < self.training.rounds && self.training.rounds <= 100 * self.auction.everyRounds)",message="must be below training.rounds, and give at most 100 auctions",fieldPath=".auction.everyRounds"
// +kubebuilder:validation:XValidation:rule="!has(self.auction.everyRounds) || !has(self.simulation) || self.simulation.clients * self.training.rounds <= 100000 * self.auction.everyRounds",message="gives too many auctions: simulated clients × auctions must not pass 100,000",fieldPath=".auction.everyRounds"
type JobSpec struct {
	// Suspend frees the job's pods and holds its auction open. Unset, the job carries on from its
	// last round.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// Seed fixes the initial model, the splits, ties and the simulated market with its noise. It
	// never determines the noise or the batches of a real bid.
	// +kubebuilder:default=0
	// +optional
	Seed int64 `json:"seed,omitempty"`

	// Budget is the most that the job pays, bonuses included.
	Budget Amount `json:"budget"`

	// Currency is a label for display. No money moves.
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Pattern=`^[\p{L}\p{N}\p{Sc} ._-]+$`
	// +optional
	Currency string `json:"currency,omitempty"`

	// Auction says who may bid, until when, and how bids are ranked.
	// +kubebuilder:default={mechanism:Threshold,score:{form:Product}}
	// +optional
	Auction Auction `json:"auction,omitzero"`

	// Negotiation, if given, buys a larger ε from winners who offer one.
	// +optional
	Negotiation *Negotiation `json:"negotiation,omitempty"`

	// Model is what the job trains.
	Model Model `json:"model"`

	// Training sets the rounds and each client's steps.
	// +kubebuilder:default={}
	// +optional
	Training Training `json:"training,omitzero"`

	// Privacy sets the parts of the guarantee that all clients share.
	// +kubebuilder:default={}
	// +optional
	Privacy Privacy `json:"privacy,omitzero"`

	// Evaluation measures the model after each round.
	// +optional
	Evaluation Evaluation `json:"evaluation,omitzero"`

	// Vertical takes the place of evaluation in a job that buys columns, not rows.
	// +optional
	Vertical *Vertical `json:"vertical,omitempty"`

	// Simulation fills the market with synthetic clients. Such a job takes no other bids.
	// +optional
	Simulation *Simulation `json:"simulation,omitempty"`

	// Pod adjusts the aggregator and the pods of simulated clients.
	// +optional
	Pod PodOptions `json:"pod,omitzero"`

	// Storage is the volume that holds the model and the ledger.
	// +kubebuilder:default={}
	// +optional
	Storage JobStorage `json:"storage,omitzero"`
}

// The retention policies of a job's volume.
const (
	RetentionRetain = "Retain"
	RetentionDelete = "Delete"
)

// JobStorage is the volume that holds a job's model and ledger.
// +kubebuilder:validation:XValidation:rule="has(self.size) == has(oldSelf.size) && (!has(self.size) || self.size == oldSelf.size)",message="is immutable",fieldPath=".size"
// +kubebuilder:validation:XValidation:rule="has(self.storageClassName) == has(oldSelf.storageClassName) && (!has(self.storageClassName) || self.storageClassName == oldSelf.storageClassName)",message="is immutable",fieldPath=".storageClassName"
type JobStorage struct {
	Storage `json:",inline"`

	// RetentionPolicy says whether the volume outlives the job. Unless given it is Retain, or
	// Delete for a simulation.
	// +kubebuilder:validation:Enum=Retain;Delete
	// +optional
	RetentionPolicy string `json:"retentionPolicy,omitempty"`
}

// Simulation describes a market of synthetic clients that share one data set.
// +kubebuilder:validation:XValidation:rule="!has(self.data.id)",message="only a vertical job matches rows by id",fieldPath=".data.id"
type Simulation struct {
	// Clients is the number of bidders.
	// +kubebuilder:default=100
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000
	// +optional
	Clients int32 `json:"clients,omitempty"`

	// Data is dealt out to the clients, each record once.
	Data DataSource `json:"data"`

	// SizeSigma is the deviation of the logarithm of a client's size.
	// +kubebuilder:default=0.3
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10
	// +optional
	SizeSigma *float64 `json:"sizeSigma,omitempty"`

	// LabelAlpha is the Dirichlet concentration of a client's class mix. Smaller is more skewed.
	// +kubebuilder:default=0.3
	// +kubebuilder:validation:XValidation:rule="self >= 0.001",message="must be at least 0.001"
	// +kubebuilder:validation:Maximum=1000000
	// +optional
	LabelAlpha float64 `json:"labelAlpha,omitempty"`

	// Epsilon is the range from which each client draws its ε.
	// +kubebuilder:default={min:3,max:10}
	// +kubebuilder:validation:XValidation:rule="self.min >= 0.01",message="must be at least 0.01",fieldPath=".min"
	// +kubebuilder:validation:XValidation:rule="self.max <= 1000.0",message="must be at most 1000",fieldPath=".max"
	// +optional
	Epsilon Range `json:"epsilon,omitzero"`

	// CostFactor is the range of θ, where a client's cost is θ × (samples + ε).
	// +kubebuilder:default={min:0.5,max:1}
	// +kubebuilder:validation:XValidation:rule="self.max <= 1000.0",message="must be at most 1000",fieldPath=".max"
	// +optional
	CostFactor *Range `json:"costFactor,omitempty"`

	// OfferProbability is the chance that a client offers a larger ε for an extra cost.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1
	// +optional
	OfferProbability *float64 `json:"offerProbability,omitempty"`

	// Attributes give the range of each named attribute that the score uses.
	// +kubebuilder:validation:MaxProperties=16
	// +optional
	Attributes map[string]Range `json:"attributes,omitempty"`

	// Strategy is how clients bid: Truthful, their cost, or Equilibrium, the bid of SecMDGM's
	// equilibrium, which needs FirstScore with one winner and public weights.
	// +kubebuilder:default=Truthful
	// +kubebuilder:validation:Enum=Truthful;Equilibrium
	// +optional
	Strategy string `json:"strategy,omitempty"`

	// MaxPods is the most pods that the winners share on a cluster.
	// +kubebuilder:default=10
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=500
	// +optional
	MaxPods int32 `json:"maxPods,omitempty"`
}

// Range is an interval to draw from uniformly.
// +kubebuilder:validation:XValidation:rule="self.min <= self.max",message="min must not be above max"
type Range struct {
	// +kubebuilder:validation:Minimum=0
	Min float64 `json:"min"`

	// +kubebuilder:validation:Maximum=1000000000
	Max float64 `json:"max"`
}

// JobStatus shows a job's progress.
type JobStatus struct {
	Summary `json:",inline"`

	// Winners is the number of clients under contract.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	Winners *int32 `json:"winners,omitempty"`

	// Round is the number of rounds committed.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	Round *int32 `json:"round,omitempty"`

	// Paid is what the clients have earned so far.
	// +optional
	Paid *float64 `json:"paid,omitempty"`

	// Metrics measure the latest model on the evaluation data.
	// +optional
	Metrics *Metrics `json:"metrics,omitempty"`

	// Troubled names up to 20 clients that are not delivering, with the cause.
	// +kubebuilder:validation:MaxItems=20
	// +listType=atomic
	// +optional
	Troubled []TroubledClient `json:"troubled,omitempty"`

	// ClaimName is the volume that holds the model and the report.
	// +optional
	ClaimName string `json:"claimName,omitempty"`
}

// MaxTroubled bounds the clients that a job's status names.
const MaxTroubled = 20

// TroubledClient is a winner that is not delivering. Its own bid has the details.
type TroubledClient struct {
	// Client is the bid's name.
	Client string `json:"client"`

	// Namespace is the bid's namespace.
	Namespace string `json:"namespace"`

	// Cause is Slow, Unschedulable, VolumeMissing, ImagePull, OutOfMemory, BadData, Crashing,
	// Starting, NoPod, NodeLost, MalformedUpdate, Dropped or Withdrawn.
	Cause string `json:"cause"`
}

// Metrics measure a model.
type Metrics struct {
	// Accuracy is the share of records classified correctly.
	Accuracy float64 `json:"accuracy"`

	// Loss is the mean cross-entropy. A vertical job's is the approximate loss on its training rows.
	Loss float64 `json:"loss"`

	// F1 is the macro average over classes.
	F1 float64 `json:"f1"`

	// AUC is the area under the ROC curve of the final model.
	// +optional
	AUC float64 `json:"auc,omitempty"`

	// BaselineAccuracy is what a vertical job's owner reaches with its own columns alone.
	// +optional
	BaselineAccuracy float64 `json:"baselineAccuracy,omitempty"`
}
