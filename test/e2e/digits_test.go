//go:build e2e

package e2e

import (
	"testing"
	"time"
)

// It runs alone, so that the time which it logs means something.
func TestDigits(t *testing.T) {
	digits := job{newTenant(t, "digits"+suffix(), "", jobOwner), "digits"}
	start := time.Now()
	digits.owner.kubectl(t, "apply", "-f", samples+"digits.yaml")
	status := digits.awaitReady(t)
	t.Logf("Ready after %.1f s", time.Since(start).Seconds())
	digits.owner.kubectl(t, "wait", "--for=condition=Ready", digits.String())

	local := digits.runLocally(t, readFile(t, samples+"digits.yaml"))
	checkSame(t, digits.download(t), local)
	equal(t, "status.paid", *status.Paid, local.Paid.Float())
	equal(t, "status.winners", int(*status.Winners), len(local.Clients))
	digits.awaitNoPods(t)
}
