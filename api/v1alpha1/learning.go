package v1alpha1

// Model is what a job trains. The evaluation data gives its inputs and classes.
// +kubebuilder:validation:XValidation:rule="self.architecture == 'MLP' || !(has(self.hidden) || has(self.activation))",message="only an MLP takes hidden and activation"
// +kubebuilder:validation:XValidation:rule="self.architecture == 'CNN' || !has(self.channels)",message="only a CNN takes channels",fieldPath=".channels"
type Model struct {
	// Architecture is Logistic (softmax regression), MLP, or CNN (two 5×5 convolutions, each with
	// ReLU and 2×2 max pooling, then a dense layer).
	// +kubebuilder:validation:Enum=Logistic;MLP;CNN
	Architecture string `json:"architecture"`

	// Hidden gives the widths of an MLP's hidden layers. It is [200] unless given.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:Minimum=1
	// +kubebuilder:validation:items:Maximum=65536
	// +listType=atomic
	// +optional
	Hidden []int32 `json:"hidden,omitempty"`

	// Activation follows each hidden layer of an MLP. It is ReLU unless given.
	// +kubebuilder:validation:Enum=ReLU;Sigmoid;Tanh
	// +optional
	Activation string `json:"activation,omitempty"`

	// Channels gives the channels of a CNN's two convolutions. It is [16, 32] unless given.
	// +kubebuilder:validation:MinItems=2
	// +kubebuilder:validation:MaxItems=2
	// +kubebuilder:validation:items:Minimum=1
	// +kubebuilder:validation:items:Maximum=512
	// +listType=atomic
	// +optional
	Channels []int32 `json:"channels,omitempty"`
}

// Training sets the rounds and each client's steps.
type Training struct {
	// Rounds is how many times the clients' models are averaged.
	// +kubebuilder:default=20
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000
	// +optional
	Rounds int32 `json:"rounds,omitempty"`

	// LocalSteps is the number of DP-SGD steps that a client takes in a round.
	// +kubebuilder:default=5
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000
	// +optional
	LocalSteps int32 `json:"localSteps,omitempty"`

	// BatchSize is the expected number of records in a step.
	// +kubebuilder:default=64
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	// +optional
	BatchSize int32 `json:"batchSize,omitempty"`

	// LearningRate is the size of a step.
	// +kubebuilder:default=0.5
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:ExclusiveMinimum=true
	// +kubebuilder:validation:Maximum=1000
	// +optional
	LearningRate float64 `json:"learningRate,omitempty"`

	// RoundTimeout is how long a round on a cluster waits for its last client.
	// +kubebuilder:default="10m"
	// +optional
	RoundTimeout Duration `json:"roundTimeout,omitempty"`

	// Quorum is the share of clients that a round needs at its deadline. It is 0.5 unless given, or
	// 1 for a simulation, whose result should not depend on timing.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:ExclusiveMinimum=true
	// +kubebuilder:validation:Maximum=1
	// +optional
	Quorum float64 `json:"quorum,omitempty"`

	// QuorumTimeout is how much longer a round waits for its quorum before the job fails.
	// +kubebuilder:default="1h"
	// +optional
	QuorumTimeout Duration `json:"quorumTimeout,omitempty"`
}

// Privacy sets the parts of the guarantee that all clients share.
type Privacy struct {
	// Delta is the δ of every client's (ε, δ) guarantee. It must be below 1 / samples.
	// +kubebuilder:default=0.00001
	// +kubebuilder:validation:XValidation:rule="self >= 1e-12",message="must be at least 1e-12"
	// +kubebuilder:validation:Maximum=0.1
	// +optional
	Delta float64 `json:"delta,omitempty"`

	// ClipNorm bounds the norm of each record's gradient.
	// +kubebuilder:default=1
	// +kubebuilder:validation:XValidation:rule="self >= 0.000001",message="must be at least 0.000001"
	// +kubebuilder:validation:Maximum=1000
	// +optional
	ClipNorm float64 `json:"clipNorm,omitempty"`

	// MaxEpsilon is the largest ε that a bid or an offer may have.
	// +kubebuilder:default=10
	// +optional
	MaxEpsilon Epsilon `json:"maxEpsilon,omitempty"`
}

// Vertical is learning on columns that different parties hold for the same people. The job's owner
// has the labels.
// +kubebuilder:validation:XValidation:rule="has(self.data.id) && has(self.data.label) && !has(self.data.split)",message="must be a CSV file with an id and a label column",fieldPath=".data"
type Vertical struct {
	// Data is the owner's table.
	Data DataSource `json:"data"`

	// TestFraction is the share of the common rows that is held out to measure the model.
	// +kubebuilder:default=0.2
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:ExclusiveMinimum=true
	// +kubebuilder:validation:Maximum=0.9
	// +optional
	TestFraction float64 `json:"testFraction,omitempty"`
}

// Evaluation measures the model after each round.
// +kubebuilder:validation:XValidation:rule="!has(self.data.id)",message="only a vertical job matches rows by id",fieldPath=".data.id"
type Evaluation struct {
	// Data belongs to the job's owner. It is also the schema: it gives the columns, the classes and
	// the scaling that every client uses.
	Data DataSource `json:"data"`
}
