package server

import (
	"testing"
	"time"
)

func TestSlowPlansLeaveAWorkerToOtherRepositories(t *testing.T) {
	const workers = 3
	var plans runningPlans
	start := time.Now()
	admit := func(repository string, after time.Duration, want bool) func() {
		t.Helper()
		done, err := plans.admit(repository, workers, start.Add(after))
		if (err == nil) != want {
			t.Fatalf("a plan of %s after %s: %v", repository, after, err)
		}
		return done
	}
	first := admit("busy", 0, true)
	admit("busy", 0, true)
	admit("busy", slowPlan/2, true)() // quick ones may take every worker
	admit("busy", 2*slowPlan, false)
	admit("other", 2*slowPlan, true)
	first()
	admit("busy", 2*slowPlan, true)
}
