package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAccount(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("project")); err != nil {
		t.Fatal(err)
	}
	expect := func(dryRun bool, want string) {
		t.Helper()
		var out strings.Builder
		err := deploy(t.Context(), dir, dryRun, &out)
		if got := strings.TrimSpace(out.String()); err != nil || got != want {
			t.Fatalf("the job printed %q and gave %v, want %q", got, err, want)
		}
	}
	const welcome = "admin | Welcome, admin@example.com. Your password is <<REDACTED>>."
	expect(true, "admin | would open admin@example.com")
	expect(false, welcome)
	expect(false, "")
	if err := os.WriteFile(filepath.Join(dir, "terms.txt"), []byte("Be kinder.\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	expect(false, welcome)
}
