package mirrors

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestTrimRemovesTheLeastRecentlyUsed(t *testing.T) {
	const megabyte = 1 << 20
	pool, err := Open(t.TempDir(), 3*megabyte-1)
	if err != nil {
		t.Fatal(err)
	}
	var dirs []string
	for _, name := range []string{"busy", "old", "new"} {
		_, release, err := pool.Use(t.Context(), name)
		if err != nil {
			t.Fatal(err)
		}
		found, _ := filepath.Glob(filepath.Join(pool.dir, "*"))
		dir := slices.DeleteFunc(found, func(dir string) bool { return slices.Contains(dirs, dir) })[0]
		dirs = append(dirs, dir)
		if err := os.WriteFile(filepath.Join(dir, "pack"), slices.Repeat([]byte(name[:1]), megabyte), 0o600); err != nil {
			t.Fatal(err)
		}
		if name != "busy" {
			release()
		}
	}
	if _, err := pool.Trim(t.Context()); err != nil {
		t.Fatal(err)
	}
	for i, want := range []bool{true, false, true} {
		if _, err := os.Stat(dirs[i]); (err == nil) != want {
			t.Errorf("mirror %d: %v", i, err)
		}
	}
	if _, _, err := pool.Use(t.Context(), "OLD"); err != nil {
		t.Errorf("a removed mirror cannot be used again: %v", err)
	}

	restarted, err := Open(pool.dir, 0)
	if err == nil {
		_, err = restarted.Trim(t.Context())
	}
	if left, _ := os.ReadDir(pool.dir); err != nil || len(left) > 0 {
		t.Errorf("after a restart with no budget, %v is left: %v", left, err)
	}
}
