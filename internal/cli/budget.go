package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fedauction/fedauction/internal/local"
)

// printBalances shows what `kubectl get privacybudgets` would. It goes to standard error, since it
// also follows a refusal and a plan in JSON.
func printBalances(cmd *cobra.Command, job *local.Job) {
	balances, err := job.Balances()
	if err != nil {
		cmd.PrintErrln("warning:", err)
	}
	var lines []string
	for name, balance := range balances {
		lines = append(lines, fmt.Sprintf("PrivacyBudget %s has spent ε = %g and reserved %g; a new bid can state a maxEpsilon of up to %g.",
			name, balance.Spent, balance.Reserved, balance.Left))
	}
	slices.Sort(lines)
	for _, line := range lines {
		cmd.PrintErrln(line)
	}
}
