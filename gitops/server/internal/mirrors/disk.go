package mirrors

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// diskUse leaves out what vanishes while it looks.
func diskUse(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(_ string, item fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if info, err := item.Info(); err == nil {
			total += info.Sys().(*syscall.Stat_t).Blocks * 512
		}
		return nil
	})
	return total
}

// RemoveAll is os.RemoveAll for a folder in which operations have worked, and
// may have left folders that are read-only.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	if root, err := os.OpenRoot(dir); err == nil {
		defer root.Close()
		_ = fs.WalkDir(root.FS(), ".", func(name string, item fs.DirEntry, err error) error {
			if err == nil && item.IsDir() {
				_ = root.Chmod(name, 0o700) // the removal says what is still wrong
			}
			return nil
		})
	}
	return os.RemoveAll(dir)
}
