package budget

import (
	"slices"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/controllers/status"
	"github.com/fedauction/fedauction/internal/lifetime"
	"github.com/fedauction/fedauction/internal/tender"
)

// maxJobs is the most entries that a status lists.
const maxJobs = 32

// describe fills in a budget's figures and returns the verdict on it. A budget is ready whatever is
// left of it: being used up is what it is for.
func describe(budget *v1alpha1.PrivacyBudget, book *lifetime.Book, unreadable error, closers []closer) status.Verdict {
	shown := &budget.Status
	if unreadable != nil {
		shown.Left = 0
		return status.Stalled(v1alpha1.StateBlocked, "Unreadable", "no bid fits until the operator's Secret %s is restored: %v",
			SecretName(budgetOf(budget)), unreadable)
	}
	balance := book.Balance(tender.BudgetOf(budget))
	*shown = v1alpha1.PrivacyBudgetStatus{Summary: shown.Summary, Spent: balance.Spent, Reserved: balance.Reserved, Left: balance.Left}
	list := func(use lifetime.Use, state string, rdp float64) {
		entry := v1alpha1.BudgetUse{Job: jobOf(use).String(), Bid: use.Bid, State: state, MaxEpsilon: use.Ceiling, Share: 1}
		if balance.Capacity > 0 {
			entry.Share = status.Figure(rdp / balance.Capacity)
		}
		if shown.Order = book.Order; len(shown.Jobs) < maxJobs {
			shown.Jobs = append(shown.Jobs, entry)
		}
	}
	for _, hold := range book.Holds {
		list(hold.Use, string(hold.Stage), hold.Held())
	}
	for _, charge := range slices.Backward(book.Charges) {
		list(charge.Use, "Charged", charge.RDP)
	}

	waiting := ""
	if len(closers) > 0 {
		waiting = "; more may come back once " + closers[0].Name + " has closed a worker's ledger"
		if message := closers[0].health.Message; message != "" {
			waiting += ": " + message
		}
	}
	switch {
	case balance.Overdrawn:
		return status.Stalled(v1alpha1.BudgetOverdrawn, "Overdrawn",
			"the budget was lowered after ε = %.4g had been spent or reserved, so it does not hold and no new bid fits%s", balance.Spent+balance.Reserved, waiting)
	case balance.Left == 0:
		return status.Done(v1alpha1.BudgetExhausted, "Exhausted", "no new bid fits%s", waiting)
	}
	return status.Done(v1alpha1.BudgetAvailable, "Available", "a new bid can state a maxEpsilon of up to %g%s", balance.Left, waiting)
}
