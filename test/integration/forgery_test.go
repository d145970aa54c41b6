package integration

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/controllers/child"
	"github.com/fedauction/fedauction/internal/report"
	"github.com/fedauction/fedauction/internal/tender"
	"github.com/fedauction/fedauction/test/harness"
	"github.com/fedauction/fedauction/workers/protocol"
)

func (s *study) forgeStatus(object client.Object, status string) {
	s.Helper()
	harness.Must(s, cluster.Status().Patch(s.Context(), object, harness.MergePatch(s, "status: "+status)))
	forged := object.GetResourceVersion()
	harness.Eventually(s, func() error {
		if err := cluster.Get(s.Context(), client.ObjectKeyFromObject(object), object); err != nil || object.GetResourceVersion() != forged {
			return err
		}
		return errors.New("the forged status stands")
	})
}

func TestForgedRoundsStatusesAndLabelsHaveNoEffect(t *testing.T) {
	t.Parallel()
	s := draft(t, 3, twoBest)
	squatter := s.auction(1)
	squatter.Spec.JobName = s.job.Name
	cluster.Add(t, squatter, s.job)
	north, south, east := s.hospital("north"), s.hospital("south"), s.hospital("east")
	east.Labels = child.Labels(s.job, child.Simulator)
	s.enter(north, east)
	s.await(s.job, v1alpha1.JobBidding, "bids entered: 2")

	extra := s.auction(2)
	extra.Spec, extra.OwnerReferences = v1alpha1.RoundSpec{JobName: s.job.Name, Number: 2}, child.OwnedBy(s.job, v1alpha1.KindJob)
	cluster.Add(t, extra)
	wantKstatus(t, kstatus.InProgressStatus, extra)
	s.await(extra, v1alpha1.RoundIgnored, "no effect")

	const contract = `samples: 80, epsilon: 8, agreedEpsilon: 8, payment: 999, bonus: 0`
	s.forgeStatus(s.auction(1), `{state: Cleared, winners: [{client: east, namespace: `+east.Namespace+`, `+contract+`}]}`)
	s.forgeStatus(east, `{state: Training, contract: {`+contract+`}}`)
	s.forgeStatus(s.job, `{state: Succeeded, round: 6, paid: 999}`)
	s.await(s.job, v1alpha1.JobBidding)
	awaitOnly[*appsv1.StatefulSet](s, "StatefulSet aggregator")

	// A round that is disowned is replaced, with nothing else to prompt the job.
	disowned := s.auction(1)
	cluster.Edit(t, disowned, `metadata: {ownerReferences: null}`)
	replacement := s.auction(1)
	cluster.Await(t, replacement, "replaced", func() bool { return replacement.UID != disowned.UID && replacement.Status.Bids == 2 })

	s.enter(south)
	s.awaitWinners(1, "north", "south")
	s.succeeds(north, south)
	s.wantBooks(map[*v1alpha1.ClientBid]int{north: rounds, south: rounds})
	if s.await(east, v1alpha1.BidLost); east.Status.Contract != nil {
		t.Errorf("the loser shows the contract %+v", east.Status.Contract)
	}

	stray := harness.Bid(t, harness.Job(t, s.job.Namespace, "absent"), east.Namespace, "stray", `{sealed: x, data: {builtin: digits}}`)
	cluster.Add(t, stray)
	s.await(stray, v1alpha1.BidWaiting)
	if s.forgeStatus(stray, `{state: Training, contract: {`+contract+`}}`); stray.Status.Contract != nil || stray.Status.State != v1alpha1.BidWaiting {
		t.Errorf("a bid without a job keeps its forged status: %+v", stray.Status)
	}
}

func TestEditingABidAfterClosingChangesNothing(t *testing.T) {
	t.Parallel()
	s := post(t, 2, twoBest, `auction: {maxWinners: 1, everyRounds: 3}`)
	winner, loser := s.unsealed("winner"), s.unsealed("loser", `terms: {cost: 200}`)
	holdBefore(2, winner)
	cluster.Add(t, winner, loser)
	s.awaitRound(1)

	cluster.Edit(t, loser, `spec: {terms: {cost: 1}}`)
	// The new label makes the operator build the worker again.
	cluster.Edit(t, winner, `spec: {terms: {cost: 499, epsilon: 9}, data: {claimName: elsewhere}, pod: {labels: {edited: "yes"}}}`)
	s.await(winner, v1alpha1.BidTraining)
	s.await(loser, v1alpha1.BidEntered)
	release(winner)
	s.awaitWinners(2, "winner")
	if s.succeeds(winner); winner.Status.Ledger.Paid != 100 || winner.Status.Contract.AgreedEpsilon != 4 {
		t.Errorf("the edited winner has %+v and %+v", winner.Status.Contract, winner.Status.Ledger)
	}
}

// reciting is an aggregator that answers with whatever progress it is given.
func reciting(progress *atomic.Pointer[protocol.Progress]) harness.Program {
	return func(ctx context.Context, config protocol.Config, _ string, listen func() (net.Listener, error)) error {
		settings, err := config.Credentials.ServerTLS()
		if err != nil {
			return err
		}
		listener, err := listen()
		if err != nil {
			return err
		}
		server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == protocol.PathProgress {
				_ = json.NewEncoder(w).Encode(progress.Load())
			} else {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		})}
		context.AfterFunc(ctx, func() { _ = server.Close() })
		return server.Serve(tls.NewListener(listener, settings))
	}
}

func TestProgressThatCannotBeTrueIsNotBelieved(t *testing.T) {
	t.Parallel()
	s := post(t, 2, twoBest, `auction: {maxWinners: 1}`)
	north, south := s.hospital("north"), s.hospital("south")
	holdBefore(4, north)
	s.enter(north, south)
	s.awaitRound(3)
	paid := *s.job.Status.Paid

	var told atomic.Pointer[protocol.Progress]
	tell := func(change func(*protocol.Progress, *protocol.Account)) {
		progress := &protocol.Progress{
			Revision: "1/0/false/false", Periods: 1, Latest: report.Round{Round: 3},
			Accounts: []protocol.Account{{Client: tender.ID(north), Delivered: []int{3}, Charged: 3}},
		}
		change(progress, &progress.Accounts[0])
		told.Store(progress)
	}
	tell(func(_ *protocol.Progress, a *protocol.Account) { a.Confirmation = &protocol.Confirmation{Fit: false} })
	cluster.Aggregator(s.job).Replace(reciting(&told))
	s.await(s.job, v1alpha1.JobTraining, "round 4 of 6 is waiting for an auction")

	for _, lie := range []struct {
		change func(*protocol.Progress, *protocol.Account)
		cause  string
	}{
		{func(p *protocol.Progress, _ *protocol.Account) { p.Outcome = protocol.Succeeded }, "cannot have the outcome"},
		{func(_ *protocol.Progress, a *protocol.Account) { a.Delivered[0] = 5 }, "credits"},
		{func(_ *protocol.Progress, a *protocol.Account) { a.Client = tender.ID(south) }, "does not fit the job"},
		{func(p *protocol.Progress, a *protocol.Account) { p.Latest.Round, a.Delivered[0] = 2, 2 }, "lost rounds 3 to 3"},
		{func(_ *protocol.Progress, a *protocol.Account) { a.Delivered[0] = 1 }, "takes back rounds that " + north.Namespace},
	} {
		tell(lie.change)
		if s.await(s.job, v1alpha1.JobTraining, lie.cause); *s.job.Status.Paid != paid || *s.job.Status.Round != 3 {
			t.Errorf("after %q the job shows %s", lie.cause, asJSON(t, s.job.Status))
		}
	}
	// A misfit that the worker never reported has called no auction, which would show the buyer more bids.
	awaitOnly[*v1alpha1.AuctionRound](s, "AuctionRound auction")

	cluster.Aggregator(s.job).Replace(nil)
	release(north)
	s.succeeds(north)
}
