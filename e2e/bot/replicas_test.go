package bot_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tutti-ops/tutti/gitops"
	"github.com/tutti-ops/tutti/gitops/forge"
	"github.com/tutti-ops/tutti/gitops/forge/forgetest"
	"github.com/tutti-ops/tutti/gitops/report"
	"github.com/tutti-ops/tutti/internal/gitopstest"
	"github.com/tutti-ops/tutti/internal/harness"
	"github.com/tutti-ops/tutti/internal/pgtest"
)

var repositories = flag.Int("repositories", 4, "how many repositories the replicas share; each sends 20 webhooks")

// shared is a repository with one pull request to merge, and one that stays open.
type shared struct {
	*harness.Scene
	inbox         *forgetest.Inbox
	name, commit  string
	merging, open int
}

func (s *shared) pullEvent(number int) forgetest.Delivery {
	head := s.PullRequest(number).Head
	return s.inbox.Take(func(e forge.Event) bool { return e.Kind == forge.EventPullRequest && e.Commit == head })
}

func (s *shared) proposal(replicas int) forgetest.Files {
	return gitopstest.Ensemble("later", gitopstest.Node{Name: "later", Replicas: replicas})
}

// mergeAndPropose returns the four webhooks of what it did.
func (s *shared) mergeAndPropose() []forgetest.Delivery {
	s.commit = s.Merge(s.merging, forge.MergeCommit)
	s.open = s.Propose("later", s.proposal(1))
	opened := s.pullEvent(s.open)
	s.Push("later", s.proposal(7))
	return []forgetest.Delivery{
		opened, s.pullEvent(s.open),
		s.inbox.Take(func(e forge.Event) bool { return e.Action == forge.ActionMerged }),
		s.inbox.Take(func(e forge.Event) bool { return e.Kind == forge.EventPush && e.Commit == s.commit }),
	}
}

// drain waits for as long as the queue keeps changing.
func drain(t *testing.T, bot *harness.Replica) {
	for last, changed := -1, time.Now(); last != 0; time.Sleep(250 * time.Millisecond) {
		if n := bot.Queued(); n != last {
			last, changed = n, time.Now()
		} else if time.Since(changed) > 3*time.Minute {
			t.Fatalf("the queue is stuck at %d tasks", n)
		}
	}
}

func TestOneOfTwoReplicasIsKilled(t *testing.T) {
	t.Parallel() // it mostly waits
	f, trace := forgetest.New(t, forgetest.Options{Kind: forge.GitHub}), gitopstest.NewTrace(t)
	args := []string{"--database", pgtest.Start(t), "--catch-up=24h", "--lease-ttl=15s", "--deploys=4"}
	doomed, survivor := harness.NewReplica(t, f, args...), harness.NewReplica(t, f, args...)
	doomed.Start().AwaitCatchUp()
	survivor.Start().Grant(trace.Variable())

	var all []*shared
	for i := range *repositories {
		s := &shared{name: fmt.Sprint("ops", i)}
		s.Scene = &harness.Scene{Repo: f.NewRepo(s.name, gitopstest.Project()), T: t, Forge: f}
		s.inbox = s.Inbox(harness.WebhookSecret)
		s.merging = s.Propose("app", gitopstest.Ensemble("app", gitopstest.Node{Name: s.name, Replicas: 1, Before: "sleep 0.3"}))
		doomed.Deliver(s.pullEvent(s.merging))
		all = append(all, s)
	}
	drain(t, survivor)
	var events []forgetest.Delivery
	for _, s := range all {
		events = append(events, s.mergeAndPropose()...)
	}

	// Nothing of the first repositories is sent after the kill, and nobody catches
	// up, so their work can only come from the queue.
	var burst []forgetest.Delivery
	for group := range slices.Chunk(events, 4) {
		burst = append(burst, slices.Repeat(group, 5)...)
	}
	start, half := time.Now(), len(burst)/2
	for i, d := range burst[:half] {
		[]*harness.Replica{doomed, survivor}[i%2].Deliver(d)
	}
	f.Eventually("the doomed replica to be in a job", func() bool { return strings.Contains(doomed.Log(), "a job started") || survivor.Queued() == 0 })
	doomed.Stop(os.Kill)
	for _, d := range burst[half:] {
		survivor.Deliver(d)
	}
	drain(t, survivor)

	interrupted := 0
	for _, s := range all {
		s.ExpectComments(s.merging, report.KindPlan, 1)
		s.ExpectComments(s.open, report.KindPlan, 1, "replicas: 7", s.PullRequest(s.open).Head[:7])
		s.ExpectStatus(s.PullRequest(s.open).Head, gitops.StatusPlan, forge.Success)
		ran := len(slices.DeleteFunc(trace.Lines(), func(line string) bool { return line != s.name+" 1" }))
		comment, status := s.ExpectComments(s.merging, report.KindDeploy, 1), s.Status(s.commit, gitops.StatusDeploy)
		if ran <= 1 && strings.Contains(comment, "interrupted") && status.State == forge.Failure {
			interrupted++
		} else if ran != 1 || status.State != forge.Success {
			t.Errorf("%s ran %d times, and has %+v and:\n%s", s.name, ran, status, comment)
		}
	}
	t.Logf("%d webhooks, %d merges, %d reported as interrupted, %d turns taken over, in %v",
		len(burst), len(all), interrupted, strings.Count(survivor.Log(), "picking up work"), time.Since(start).Round(time.Second))
}
