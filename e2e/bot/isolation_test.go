package bot_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tutti-ops/tutti/gitops"
	"github.com/tutti-ops/tutti/gitops/forge"
	"github.com/tutti-ops/tutti/gitops/report"
	"github.com/tutti-ops/tutti/internal/gitopstest"
	"github.com/tutti-ops/tutti/internal/harness"
	"github.com/tutti-ops/tutti/internal/sandbox"
)

func TestAJobGetsOnlyWhatItIsGranted(t *testing.T) {
	if err := sandbox.Check(); err != nil {
		t.Skip(err)
	}
	secrets := t.TempDir()
	for name, text := range map[string]string{"ours": "granted-first-line\ngranted-second-line", "theirs": "not-granted"} {
		if err := os.WriteFile(filepath.Join(secrets, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s := newScene(t)
	bot := harness.NewBot(s, "--secrets", secrets, "--admin-token", harness.AdminToken)
	bot.Configure("runtime", "secrets", `rules:
  - {repositories: ["*/ops"], secrets: {OURS: {file: ours}}}
  - {repositories: ["*/other"], secrets: {THEIRS: {file: theirs}}}
`)
	look := fmt.Sprintf(`echo "key: $OURS"; (env; cat %[1]s/theirs /proc/%[2]d/environ /proc/%[2]d/cmdline; head -c 15 %[3]s/tutti.db; git log -1 --format=tformat:history) >> "$TRACE"`,
		secrets, bot.Pid(), bot.Data)
	_, merged := merge(s, bot, "look", gitopstest.Ensemble("look", gitopstest.Node{Name: "web", Before: look}))
	bot.Settle()
	s.ExpectStatus(merged, gitops.StatusDeploy, forge.Success)
	seen := strings.Join(s.Trace.Lines(), "\n")
	if !strings.Contains(seen, "OURS=granted-first-line") || !strings.Contains(seen, "history") {
		t.Errorf("the operation lacked its secret or its repository's history:\n%s", seen)
	}
	for _, secret := range []string{"not-granted", "SQLite format", s.Forge.Token, harness.AdminToken, harness.WebhookSecret} {
		if strings.Contains(seen, secret) {
			t.Errorf("the operation saw %q:\n%s", secret, seen)
		}
	}
	var log struct{ Text string }
	bot.Get("/api/v1/runs/"+runsOf(bot.Replica)[0].ID+"/log", &log)
	if !strings.Contains(log.Text, "key: <<REDACTED>>") || strings.Contains(log.Text+bot.Log(), "granted-") {
		t.Errorf("the log is not masked:\n%s", log.Text)
	}

	for name, path := range map[string]string{"secret": secrets + "/theirs", "environment": "/proc/self/environ"} {
		number, _ := merge(s, bot, name, gitopstest.Ensemble(name, gitopstest.Node{Name: "web", Before: "echo {{ lookup('file', '" + path + "') | b64encode }}"}))
		bot.Settle()
		s.ExpectComments(number, report.KindDeploy, 1, "outside what this job may reach")
	}
}
