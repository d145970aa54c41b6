//go:build e2e

package e2e

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/workers/trainer"
	"github.com/fedauction/fedauction/workers/volume"
)

const (
	killSeed = 5
	// Kills come several at a time, so that they also hit a job while it recovers.
	waves, killsPerWave = 10, 3
	// jobPods are each job's aggregator and three workers.
	jobPods = 4

	oneCore        = "{pod: {resources: {limits: {cpu: 1}}}}"
	hospitalRounds = 1000
)

const simulation = `
apiVersion: fedauction.dev/v1alpha1
kind: FederatedJob
metadata: {name: simulated}
spec:
  seed: 2
  budget: 1200
  model: {architecture: Logistic}
  training: {rounds: 1000, localSteps: 5, learningRate: 0.05}
  evaluation: {data: {builtin: digits}}
  simulation: {clients: 10, maxPods: 3, data: {builtin: digits}}
  pod: {resources: {limits: {cpu: 50m}}}
`

// It runs alone, since it kills the operator. Both jobs take every kill. CPU limits draw them out
// without using up the machine, so that the kills take only a small part of their rounds.
func TestKills(t *testing.T) {
	simulated := job{newTenant(t, "kills"+suffix(), "", jobOwner), "simulated"}
	c := newConsortium(t)
	c.manifest = edit(t, c.manifest, "rounds: 20\n    localSteps: 5", fmt.Sprintf("rounds: %d\n    localSteps: 250", hospitalRounds))
	c.bids["east"] += "  pod: {resources: {limits: {cpu: 50m}}}\n"
	simulated.owner.apply(t, simulation)
	c.start(t)
	jobs, rounds := []job{simulated, c.job}, make([]int32, 2)
	advance := func() {
		for i, j := range jobs {
			rounds[i] = j.awaitRoundAfter(t, rounds[i])
		}
	}

	random := rand.New(rand.NewPCG(killSeed, 0))
	for wave := range waves {
		up := [][]corev1.Pod{awaitUp(t, jobPods, simulated.children()), awaitUp(t, jobPods, c.children())}
		operator := awaitUp(t, 1, client.InNamespace(operatorNamespace))[0]
		advance()
		var victims []victim
		for _, pick := range random.Perm(jobPods + 1)[:killsPerWave] {
			if delay := random.Float64() / 2; pick == jobPods {
				victims = append(victims, victim{operator, delay})
			} else {
				victims = append(victims, victim{up[0][pick], delay}, victim{up[1][pick], delay})
			}
		}
		t.Logf("wave %d, after rounds %v: %v", wave+1, rounds, victims)
		kill(t, victims)
	}

	// That the jobs still train here also shows that every kill came while they did.
	workers := []corev1.Pod{awaitUp(t, jobPods, simulated.children())[1], awaitUp(t, jobPods, c.children())[1]}
	advance()
	withoutOperator(t, func() {
		for _, worker := range workers {
			// A round is asked for only once the one before it is committed.
			from := lastLogged(t, worker, "round")
			eventually(t, worker.Name+" to train without the operator", func() error {
				round := lastLogged(t, worker, "round")
				return unless(round >= from+3, "it went from round %d to %d", from, round)
			})
			t.Logf("%s trained on from round %d without the operator", worker.Name, from)
		}
	})

	simulated.owner.patch(t, simulated.String(), oneCore)
	c.hospitals["east"].patch(t, "bid/east", oneCore)
	eventually(t, "a worker with a CPU limit of 1", func() error {
		workers[1] = awaitUp(t, jobPods, c.children())[1]
		limit := workers[1].Spec.Containers[0].Resources.Limits.Cpu()
		return unless(limit.MilliValue() == 1000, "%s has %s", workers[1].Name, limit)
	})
	equal(t, "threads under a CPU limit of 1", lastLogged(t, workers[1], "threads"), 1)

	undisturbed := simulated.runLocally(t, simulation)
	simulated.awaitReady(t)
	checkSame(t, simulated.download(t), undisturbed)
	c.awaitReady(t)
	c.checkLedgers(t)
}

// awaitUp waits for a number of pods that have started, and returns them sorted by name.
func awaitUp(t *testing.T, count int, which client.ListOption) []corev1.Pod {
	t.Helper()
	var up []corev1.Pod
	eventually(t, fmt.Sprint(count, " running pods of ", which), func() error {
		var list corev1.PodList
		must(t, cluster.List(t.Context(), &list, which))
		up = slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool {
			return pod.DeletionTimestamp != nil || len(pod.Status.ContainerStatuses) == 0 || pod.Status.ContainerStatuses[0].State.Running == nil
		})
		return unless(len(up) == count, "there are %d", len(up))
	})
	slices.SortFunc(up, func(a, b corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	return up
}

type victim struct {
	pod     corev1.Pod
	seconds float64
}

func (v victim) String() string { return v.pod.Name }

// kill crashes the victims' programs. Deleting a pod would warn it with SIGTERM, and a container's
// first process ignores a SIGKILL from its own pod. On SIGABRT a Go program dies where it stands.
func kill(t *testing.T, victims []victim) {
	t.Helper()
	for _, v := range victims {
		patch := fmt.Sprintf(`{"spec": {"ephemeralContainers": [{"name": "kill", "image": %q, "targetContainerName": %q,
			"command": ["sh", "-c", "sleep %.3f; kill -ABRT 1"], "securityContext": %s}]}}`,
			busybox, v.pod.Spec.Containers[0].Name, v.seconds, strings.Replace(restricted, "{", `{"runAsUser": 65532,`, 1))
		must(t, cluster.SubResource("ephemeralcontainers").Patch(t.Context(), v.pod.DeepCopy(), client.RawPatch(types.StrategicMergePatchType, []byte(patch))))
	}
	for _, v := range victims {
		eventually(t, v.pod.Name+" to crash", func() error {
			var pod corev1.Pod
			must(t, cluster.Get(t.Context(), client.ObjectKeyFromObject(&v.pod), &pod))
			status := pod.Status.ContainerStatuses[0]
			crashed := status.State.Terminated != nil || status.RestartCount > v.pod.Status.ContainerStatuses[0].RestartCount
			return unless(crashed, "its container is %+v", status)
		})
	}
	// New pods spare the test the kubelet's back-off, and a new Lease the wait for the old to expire.
	for _, v := range victims {
		must(t, cluster.Delete(t.Context(), &v.pod, client.GracePeriodSeconds(1)))
		if v.pod.Namespace == operatorNamespace {
			admin.kubectl(t, "delete", "lease", operatorName, "--namespace", operatorNamespace, "--ignore-not-found")
		}
	}
}

func withoutOperator(t *testing.T, do func()) {
	t.Helper()
	scale := func(replicas string) {
		admin.kubectl(t, "scale", "deployment", operatorName, "--namespace", operatorNamespace, "--replicas", replicas)
	}
	defer scale("1")
	scale("0")
	eventually(t, "the operator to be gone", func() error {
		var list corev1.PodList
		must(t, cluster.List(t.Context(), &list, client.InNamespace(operatorNamespace)))
		return unless(len(list.Items) == 0, "it has %d pods", len(list.Items))
	})
	do()
}

// lastLogged returns the latest number that a pod has logged under a key.
func lastLogged(t *testing.T, pod corev1.Pod, key string) (number int) {
	t.Helper()
	eventually(t, pod.Name+" to log "+key, func() (err error) {
		log := admin.kubectl(t, "logs", "--namespace", pod.Namespace, pod.Name)
		found := regexp.MustCompile(`"`+key+`":(\d+)`).FindAllStringSubmatch(log, -1)
		if found == nil {
			return fmt.Errorf("its log is:\n%s", log)
		}
		number, err = strconv.Atoi(found[len(found)-1][1])
		return err
	})
	return number
}

// checkLedgers compares the file on each worker's volume with the job's report.
func (c consortium) checkLedgers(t *testing.T) {
	t.Helper()
	shells := map[string]shell{}
	for _, name := range hospitalWinners {
		shells[name] = openShell(t, c.hospitals[name].namespace, c.hospitals[name].workerClaim(t, name), 65532, true)
	}
	result := c.download(t)
	equal(t, "auctions", len(result.Auctions), 1)
	equal(t, "winners", winners(result.Auctions[0]), hospitalWinners)
	// A safetensors file is the size of its header, the header, and four bytes for each weight.
	weights := make([]float32, (len(result.model)-8-int(binary.LittleEndian.Uint64([]byte(result.model))))/4)
	for _, winner := range result.Auctions[0].Winners {
		name, dir := winner.Client, t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "ledger"), []byte(shells[name].run(t, "", "cat ledger")), 0o600))
		copied, err := volume.Open(dir)
		must(t, err)
		var charges trainer.Charges
		_, err = copied.Load(volume.File{Name: "ledger", Version: 1}, &charges, weights)
		must(t, errors.Join(err, copied.Close()))

		account := result.client(t, name)
		equal(t, name+"'s rounds, charged and delivered", []int{charges.RoundsCharged, account.RoundsDelivered}, []int{hospitalRounds, hospitalRounds})
		equal(t, name+"'s noisy rows", &charges.Rows, account.NoisyRows)
		equal(t, name+"'s pay", account.Paid, winner.Payment+winner.Bonus)
		equal(t, name+"'s pay in its bid", c.hospitals[name].awaitBid(t, name, v1alpha1.BidCompleted).Ledger.Paid, account.Paid.Float())
		if math.Abs(charges.EpsilonSpent-account.EpsilonSpent) > 1e-9 || charges.EpsilonSpent > winner.AgreedEpsilon {
			t.Errorf("%s charged ε = %g of %g, and the job reports %g", name, charges.EpsilonSpent, winner.AgreedEpsilon, account.EpsilonSpent)
		}
	}
}
