package ledger_test

import (
	"testing"
	"time"

	"github.com/tutti-ops/tutti/gitops/forge"
	"github.com/tutti-ops/tutti/gitops/forge/forgetest"
	"github.com/tutti-ops/tutti/internal/proc"
)

// BenchmarkCheckpoints runs a job of 1,000 shell commands, one at a time, and
// reports the share of its time that is spent in the journal.
func BenchmarkCheckpoints(b *testing.B) {
	for _, kind := range []forge.Kind{forge.GitHub, forge.Gitea} {
		for name, script := range map[string]string{"instant": "true", "10ms": "sleep 0.01"} {
			b.Run(string(kind)+"/"+name, func(b *testing.B) {
				r := runnerOn(b, forgetest.New(b, forgetest.Options{Kind: kind}).NewRepo("ops", forgetest.Files{web: spec}))
				var working, total time.Duration
				for b.Loop() {
					j, all := r.begin(web), tasks(1000)
					began := time.Now()
					for i, next := range all {
						j.start(next.ID, all[i+1:]...)
						started := time.Now()
						must(proc.Run(b.Context(), proc.Command{Args: []string{"sh", "-c", script}}))
						working += time.Since(started)
						j.finish(next.ID)
					}
					total += time.Since(began)
					j.end()
				}
				b.ReportMetric(100*(1-working.Seconds()/total.Seconds()), "%waiting")
				b.ReportMetric(total.Seconds()/float64(b.N), "s/job")
			})
		}
	}
}
