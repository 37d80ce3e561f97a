package proc_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tutti-ops/tutti/internal/proc"
	"github.com/tutti-ops/tutti/internal/testenv"
)

func TestWhatRealProgramsMakeOfASecretIsMasked(t *testing.T) {
	bash := testenv.Program(t, "bash")
	testenv.Program(t, "python3")
	const python = `python3 -c 'import base64, json, os, shlex, urllib.parse as url; s = os.environ["S"]; print(%s)'`
	scripts := []string{
		`printf %s "$S" | base64`, `echo "$S" | base64`, `printf %q "$S"`, `set -x; : "$S"`, `export -p | grep ' S='`,
		`printf %s "a:$S" | base64 -w0`, `printf %s "ab:$S" | base64 -w0`, `printf %s "abc:$S, and more" | base64 -w0`,
	}
	for _, expression := range []string{
		"json.dumps(s)", "json.dumps(s, ensure_ascii=False)", "json.dumps(json.dumps(s, ensure_ascii=False), ensure_ascii=False)", "repr(s)",
		"shlex.quote(s)", "url.quote(s)", `url.quote(s, safe="")`, "url.quote_plus(s)", "base64.urlsafe_b64encode(s.encode()).decode()",
	} {
		scripts = append(scripts, strings.Replace(python, "%s", expression, 1))
	}
	for _, secret := range []string{`p@ss/w+rd "it's" $5 <a&b>\? é`, strings.Repeat("0123456789abcdefg/~?>", 9)} {
		var masker proc.Masker
		masker.Add(secret)
		for _, script := range scripts {
			cmd := exec.CommandContext(t.Context(), bash, "-c", script)
			cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C.UTF-8", "S=" + secret}
			out, err := cmd.CombinedOutput()
			if err != nil {
				t.Fatalf("%s: %v\n%s", script, err, out)
			}
			// All that may be left is what surrounds the secret.
			masked := masker.Mask(string(out))
			if left := strings.ReplaceAll(masked, proc.Redacted, ""); len(left) > 24 || !masker.HoldsSecret(string(out)) {
				t.Errorf("%s printed %q, which is masked as %q", script, out, masked)
			}
		}
	}
}

func TestThePasswordOfAURLIsMaskedByItself(t *testing.T) {
	var masker proc.Masker
	masker.Add("postgres://app:s3%2Fcret@db/app")
	if got := masker.Mask("user app, password s3/cret"); got != "user app, password <<REDACTED>>" {
		t.Error(got)
	}
}

func TestHiddenTextIsMaskedAndIsNoSecret(t *testing.T) {
	var masker proc.Masker
	masker.Hide("eu-west-1")
	if got := masker.Mask("in eu-west-1"); got != "in <<REDACTED>>" || masker.HoldsSecret("in eu-west-1") {
		t.Errorf("masked as %q, or taken for a secret", got)
	}
	if masker.Add("eu-west-1"); !masker.HoldsSecret("in eu-west-1") {
		t.Error("it cannot be made a secret later")
	}
}
