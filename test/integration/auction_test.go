package integration

import (
	"testing"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/test/harness"
)

func TestSealedBidWinsAndTrains(t *testing.T) {
	t.Parallel()
	lab := cluster.Namespace(t, "lab", nil)
	job := harness.Job(t, lab, "tumours", `{budget: 1000, auction: {maxPayment: 500, expectedBids: 1}, model: {architecture: Logistic},
		training: {rounds: 4}, evaluation: {data: {builtin: breast-cancer}}}`)
	cluster.Add(t, job)
	bid := harness.Bid(t, job, lab, "north", `{data: {builtin: breast-cancer}, terms: {cost: 300, epsilon: 4, samples: 400}}`)
	cluster.Worker(bid).HoldBefore(3)
	cluster.Add(t, cluster.Seal(t, job, bid))
	cluster.AwaitState(t, bid, v1alpha1.BidTraining, "delivered 2 of 4")
	cluster.Worker(bid).Release()
	cluster.AwaitState(t, job, v1alpha1.JobSucceeded)
	cluster.AwaitState(t, bid, v1alpha1.BidCompleted, "delivered 4 rounds, earned 500")
}
