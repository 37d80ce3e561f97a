package recovery

import (
	"context"
	"io"
	"os"
	"testing"
	"time"

	"github.com/tutti-ops/tutti/gitops"
	"github.com/tutti-ops/tutti/gitops/forge"
	"github.com/tutti-ops/tutti/gitops/forge/forgetest"
	"github.com/tutti-ops/tutti/internal/gitopstest"
)

// onStart calls a function when a job starts.
type onStart func()

func (f onStart) Started(context.Context, gitops.Run) (io.Writer, string) { f(); return nil, "" }
func (onStart) Finished(context.Context, gitops.Run)                      {}

// The action is handed one token for its job, so this calls the core as the bot does.
func TestTheAppsTokenExpiresDuringTheJob(t *testing.T) {
	t.Parallel()
	s := newStage(t, forgetest.Options{Kind: forge.GitHub, App: true})
	expire := func() { s.Forge.ExpireTokens(50 * time.Second) }
	expire()
	mirror, err := gitops.OpenMirror(t.Context(), t.TempDir())
	s.must(err)
	core, err := gitops.New(gitops.Config{
		Repo: s.Client(), Mirror: mirror, Observer: onStart(expire),
		Runtime: func(context.Context, gitops.Target) (gitops.Runtime, error) {
			return gitops.Runtime{Environ: []string{"PATH=" + os.Getenv("PATH"), s.Trace.Variable()}}, nil
		},
	})
	s.must(err)
	s.number = s.Propose("add", gitopstest.Ensemble("staging", gitopstest.Node{Name: "a", Replicas: 1}))
	_, err = core.Review(t.Context(), s.number)
	s.must(err)
	s.merged = s.Merge(s.number, forge.Squash)

	_, err = core.Deploy(t.Context(), "")
	s.must(err)
	s.Trace.Expect("a 1")
	s.expectState("main", "a:ok")
	s.expectSaid("Deployed")
	s.ExpectStatus(s.merged, gitops.StatusDeploy, forge.Success)
}
