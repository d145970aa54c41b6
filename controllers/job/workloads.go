package job

import (
	"encoding/json"
	"path"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/controllers/child"
	"github.com/fedauction/fedauction/controllers/pods"
	"github.com/fedauction/fedauction/workers/identity"
	"github.com/fedauction/fedauction/workers/protocol"
)

func aggregatorName(job *v1alpha1.FederatedJob) types.NamespacedName {
	return types.NamespacedName{Namespace: job.Namespace, Name: child.AggregatorName(job)}
}

func simulatorName(job *v1alpha1.FederatedJob) types.NamespacedName {
	return types.NamespacedName{Namespace: job.Namespace, Name: child.Name(child.Simulator, job.Name, job.UID)}
}

func aggregatorOf(job *v1alpha1.FederatedJob, image pods.Image) *pods.Workload {
	spec := &job.Spec
	_, own := job.OwnData()
	config := &protocol.AggregatorConfig{Evaluation: pods.Source(own, spec.Seed)}
	if spec.Simulation != nil {
		config.Simulation = new(pods.Source(spec.Simulation.Data, spec.Seed))
	}
	var weightKeys []string
	if score := spec.Auction.Score; score.WeightsSecretName != "" {
		config.Weights = map[string]string{}
		for _, attribute := range score.Attributes {
			config.Weights[attribute.Name], weightKeys = path.Join(pods.WeightsDir, attribute.Name), append(weightKeys, attribute.Name)
		}
	}
	reader, _ := json.Marshal(pods.ReaderOptions{Image: image, Pod: spec.Pod}) // It was decoded from JSON.
	policy := spec.Storage.RetentionPolicy
	return &pods.Workload{
		NamespacedName: aggregatorName(job), Labels: child.Labels(job, child.Aggregator), Owners: child.OwnedBy(job, v1alpha1.KindJob),
		Options: spec.Pod, Replicas: 1, Serves: true, Outlives: true, Claims: pods.Claims(pods.JobData(job)...),
		Weights: spec.Auction.Score.WeightsSecretName, WeightKeys: weightKeys,
		Peer: identity.Peer{Role: identity.Aggregator}, Config: protocol.Config{Aggregator: config},
		Volume: &pods.Volume{
			Storage:     spec.Storage.Storage,
			Retain:      policy == v1alpha1.RetentionRetain || policy == "" && spec.Simulation == nil,
			Annotations: map[string]string{pods.AnnotationReader: string(reader)},
		},
	}
}

func simulatorsOf(job *v1alpha1.FederatedJob, roster *protocol.Roster) *pods.Workload {
	data := job.Spec.Simulation.Data
	return &pods.Workload{
		NamespacedName: simulatorName(job), Labels: child.Labels(job, child.Simulator), Owners: child.OwnedBy(job, v1alpha1.KindJob),
		Options: job.Spec.Pod, Replicas: int32(roster.Pods()), Claims: pods.Claims(data),
		Peer:   identity.Peer{Role: identity.Simulator},
		Config: protocol.Config{Worker: &protocol.WorkerConfig{Address: pods.Address(job), Data: pods.Source(data, job.Spec.Seed)}},
	}
}
