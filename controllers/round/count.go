package round

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/controllers/board"
	"github.com/fedauction/fedauction/controllers/child"
	"github.com/fedauction/fedauction/internal/market"
	"github.com/fedauction/fedauction/internal/tender"
)

// count sorts the new bids from invited namespaces, and posts where each stands. Bids from elsewhere
// leave no trace in the auction.
func (r *Reconciler) count(ctx context.Context, job *v1alpha1.FederatedJob, seen observation, earlier []*v1alpha1.ClientBid) (tender.Field, error) {
	name, t := client.ObjectKeyFromObject(job), seen.records.Tender
	pinned := make(map[types.UID]bool, len(earlier))
	for _, bid := range earlier {
		pinned[bid.UID] = true
	}
	var list v1alpha1.ClientBidList
	if err := r.Client.List(ctx, &list, child.OfJob(name), client.UnsafeDisableDeepCopy); err != nil {
		return tender.Field{}, err
	}
	before := r.Board.View(job.UID)
	admissions, uids := make(map[types.UID]board.Admission, len(list.Items)), make(map[market.ID]types.UID, len(list.Items))
	var bids []*v1alpha1.ClientBid
	for i := range list.Items {
		bid := &list.Items[i]
		invited, err := child.Invites(ctx, r.Client, job, bid.Namespace)
		if err != nil {
			return tender.Field{}, err
		}
		if !invited || pinned[bid.UID] || !bid.DeletionTimestamp.IsZero() {
			continue
		}
		known := before.Admissions[bid.UID]
		if known.Generation != bid.Generation || seen.number > 1 {
			if known.Fault, err = r.Admit(ctx, job, seen.records, bid); err != nil {
				return tender.Field{}, err
			}
		}
		admissions[bid.UID], uids[tender.ID(bid)] = board.Admission{Generation: bid.Generation, Fault: known.Fault}, bid.UID
		bids = append(bids, bid)
	}
	var errs []error
	field := t.Enter(earlier, bids, func(bid *v1alpha1.ClientBid) error { return admissions[bid.UID].Fault }, func(bid *v1alpha1.ClientBid) error {
		fault, err := r.Budgets.Reserve(ctx, t, bid)
		errs = append(errs, err)
		return fault
	})
	if err := errors.Join(errs...); err != nil {
		return tender.Field{}, err
	}
	for _, refusal := range field.Refused {
		admission := admissions[uids[refusal.Client]]
		admission.Refusal = refusal.Reason
		admissions[uids[refusal.Client]] = admission
	}

	bidding := waitingFor(&t.Invitation.Notice, field, seen.now)
	r.Board.Post(job.UID, func(v *board.View) { v.Admissions, v.Bidding = admissions, bidding })
	if bidding != before.Bidding {
		r.Board.Jobs.Ring(name)
	}
	for _, bid := range bids {
		if was, is := before.Admissions[bid.UID], admissions[bid.UID]; was.Generation != is.Generation || was.Refusal != is.Refusal {
			r.Board.Bids.Ring(client.ObjectKeyFromObject(bid))
		}
	}
	return field, nil
}
