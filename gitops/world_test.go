package gitops_test

import (
	"context"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tutti-ops/tutti/gitops"
	"github.com/tutti-ops/tutti/gitops/forge"
	"github.com/tutti-ops/tutti/gitops/forge/forgetest"
	"github.com/tutti-ops/tutti/gitops/report"
	"github.com/tutti-ops/tutti/internal/gitopstest"
)

func TestMain(m *testing.M) { forgetest.Main(m) }

type (
	files = forgetest.Files
	node  = gitopstest.Node
)

var (
	nodes    = gitopstest.Nodes
	ensemble = gitopstest.Ensemble
	join     = gitopstest.Join
)

func web(replicas int) node { return node{Name: "web", Replicas: replicas} }
func db(replicas int) node  { return node{Name: "db", Replicas: replicas} }

func settings(text string) files { return files{".tutti.yaml": text} }

// world is a repository, the core that serves it, and what its operations did.
type world struct {
	*forgetest.Repo
	t     *testing.T
	forge *forgetest.Forge
	trace *gitopstest.Trace
	cfg   gitops.Config

	mu        sync.Mutex
	finished  []gitops.Run
	published []string
}

// newWorld starts with a project that has no ensemble. Unless a test is about
// a forge, it takes the local one, which is the fastest.
func newWorld(t *testing.T, extra ...files) *world {
	t.Helper()
	t.Parallel()
	return worldOn(t, forgetest.New(t, forgetest.Options{Kind: forge.Local}), extra...)
}

func worldOn(t *testing.T, f *forgetest.Forge, extra ...files) *world {
	t.Helper()
	w := &world{t: t, forge: f, trace: gitopstest.NewTrace(t), Repo: f.NewRepo("ops", join(gitopstest.Project(), join(extra...)))}
	w.cfg = gitops.Config{
		Mirror: w.newMirror(), Observer: w, Patience: 2 * time.Second,
		Runtime: func(context.Context, gitops.Target) (gitops.Runtime, error) {
			return gitops.Runtime{Environ: []string{"PATH=" + os.Getenv("PATH"), w.trace.Variable()}}, nil
		},
		Publish: func(_ context.Context, _ int, markdown string) string {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.published = append(w.published, markdown)
			return ""
		},
	}
	return w
}

func (w *world) newMirror() *gitops.Mirror {
	mirror, err := gitops.OpenMirror(w.t.Context(), w.t.TempDir())
	w.must(err)
	return mirror
}

func (w *world) Started(context.Context, gitops.Run) (io.Writer, string) {
	return nil, ""
}

func (w *world) Finished(_ context.Context, run gitops.Run) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.finished = append(w.finished, run)
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) core() *gitops.Core {
	cfg := w.cfg
	cfg.Repo = w.Client()
	core, err := gitops.New(cfg)
	w.must(err)
	return core
}

func (w *world) handle(event forge.Event) gitops.Result {
	w.t.Helper()
	result, err := w.core().Handle(w.t.Context(), event)
	w.must(err)
	return result
}

func (w *world) review(number int) gitops.Result {
	w.t.Helper()
	return w.handle(forge.Event{Kind: forge.EventPullRequest, Action: forge.ActionUpdated, Number: number})
}

// pushed is the event for the present tip of main.
func (w *world) pushed() gitops.Result {
	w.t.Helper()
	return w.handle(forge.Event{Kind: forge.EventPush, Branch: "main", Commit: w.Tip("main")})
}

func (w *world) commentEvent(user string, number int, text string) forge.Event {
	return forge.Event{Kind: forge.EventComment, Number: number, Actor: user, Text: text, CommentID: w.As(user).Comment(number, text)}
}

func (w *world) say(user string, number int, text string) gitops.Result {
	w.t.Helper()
	return w.handle(w.commentEvent(user, number, text))
}

// reviewed opens a pull request and plans it.
func (w *world) reviewed(branch string, changes ...files) int {
	w.t.Helper()
	number := w.Propose(branch, join(changes...))
	w.review(number)
	return number
}

// ship takes a change from proposal to deploy, and expects these operations.
func (w *world) ship(branch string, changes files, ran ...string) int {
	w.t.Helper()
	number := w.reviewed(branch, changes)
	merged := w.Merge(number, forge.MergeCommit)
	if w.pushed().Failed {
		w.t.Fatalf("the deploy failed:\n%s", strings.Join(w.published, "\n"))
	}
	w.trace.Expect(ran...)
	w.expectStatus(merged, gitops.StatusDeploy, forge.Success)
	return number
}

func (w *world) ours(number int, kind report.Kind) []string {
	var bodies []string
	for _, c := range w.Comments(number) {
		if c.Author == w.forge.Bot && report.MarkerOf(c.Body).Kind == kind {
			bodies = append(bodies, c.Body)
		}
	}
	return bodies
}

// expectComment checks how many comments of a kind we wrote, and the last one.
func (w *world) expectComment(number int, kind report.Kind, n int, texts ...string) string {
	w.t.Helper()
	bodies := w.ours(number, kind)
	if len(bodies) != n {
		w.t.Fatalf("there are %d %s comments, want %d:\n%s", len(bodies), kind, n, strings.Join(bodies, "\n"))
	}
	if n == 0 {
		return ""
	}
	for _, text := range texts {
		if !strings.Contains(bodies[n-1], text) {
			w.t.Fatalf("the %s comment lacks %q:\n%s", kind, text, bodies[n-1])
		}
	}
	return bodies[n-1]
}

func (w *world) expectPlan(number int, state forge.State, texts ...string) string {
	w.t.Helper()
	body := w.expectComment(number, report.KindPlan, 1, texts...)
	w.expectStatus(w.PullRequest(number).Head, gitops.StatusPlan, state)
	return body
}

func (w *world) expectStatus(commit, name string, want forge.State) {
	w.t.Helper()
	if got := w.Status(commit, name); got.State != want {
		w.t.Fatalf("%s is %+v, want %q\n%s", name, got, want, strings.Join(w.published, "\n"))
	}
}

// expectOutcome checks the last run, and returns it.
func (w *world) expectOutcome(want report.Outcome) gitops.Run {
	w.t.Helper()
	if len(w.finished) == 0 || w.finished[len(w.finished)-1].Result.Outcome != want {
		w.t.Fatalf("the last outcome is not %s:\n%s", want, strings.Join(w.published, "\n"))
	}
	return w.finished[len(w.finished)-1]
}

func (w *world) heldDigest() string {
	w.t.Helper()
	return report.ShortDigest(w.expectOutcome(report.Held).Result.Digest)
}
