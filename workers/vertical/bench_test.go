//go:build unix

package vertical

import (
	"syscall"
	"testing"
	"time"
)

func cpuTime() time.Duration {
	var usage syscall.Rusage
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkSession runs 30 rounds with every role, and includes making the keys.
// The usual protocol would take usual-encryptions and usual-products.
func BenchmarkSession(b *testing.B) {
	for _, c := range []struct {
		name, party string
		load        func() tables
	}{
		{"569x17", "lab-3", func() tables { return tumours(b, "lab-3") }},
		{"20000x100", "a", func() tables { return synthetic(20_000, 50, 50) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			all, session, start := c.load(), newSession(c.party), cpuTime()
			var result *Result
			for b.Loop() {
				result = must(RunInMemory(b.Context(), session, must(GenerateKeys()), all, nil))
			}
			b.ReportMetric((cpuTime()-start).Seconds()/float64(b.N), "cpu-s/op")
			rowRounds := result.Rows.Train * session.LastRound
			b.ReportMetric(float64(rowRounds*len(all)), "usual-encryptions")
			b.ReportMetric(float64(rowRounds*len(result.Model.Columns)), "usual-products")
		})
	}
}

// BenchmarkTwentySeeds reports the mean accuracy of the sample job.
func BenchmarkTwentySeeds(b *testing.B) {
	all, session := tumours(b, "lab-3"), newSession("lab-3")
	for b.Loop() {
		var alone, joint float64
		for session.Seed = 1; session.Seed <= 20; session.Seed++ {
			result := must(RunInMemory(b.Context(), session, realKeys(), all, nil))
			alone, joint = alone+result.Baseline.Scores.Accuracy/20, joint+result.Joint.Scores.Accuracy/20
		}
		b.ReportMetric(alone, "alone")
		b.ReportMetric(joint, "joint")
	}
}
