package scaffold

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// builder makes files, and remembers how to take them back.
type builder struct {
	ctx     context.Context
	options Options
	result  Result
	undo    []func()
}

func inTransaction(ctx context.Context, dir string, o Options, build func(b *builder, dir string) error) (Result, error) {
	if !fs.ValidPath(path.Clean(o.ensembleDir())) {
		return Result{}, fmt.Errorf("the ensemble's folder %s must lie in the project", o.Ensemble)
	}
	dir, err := resolved(dir)
	if err != nil {
		return Result{}, err
	}
	b := &builder{ctx: ctx, options: o}
	if err := build(b, dir); err != nil {
		for _, undo := range slices.Backward(b.undo) {
			undo()
		}
		return Result{}, err
	}
	return b.result, nil
}

func (b *builder) mkdir(dir string) error {
	if exists(dir) {
		return nil
	}
	if err := b.mkdir(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	b.removeOnFailure(dir)
	return nil
}

func (b *builder) removeOnFailure(name string) {
	b.undo = append(b.undo, func() { _ = os.RemoveAll(name) })
}

// create writes a file that must be new.
func (b *builder) create(name string, data []byte, mode fs.FileMode) error {
	if exists(name) {
		return fmt.Errorf("%s exists already", name)
	}
	if err := b.mkdir(filepath.Dir(name)); err != nil {
		return err
	}
	b.removeOnFailure(name)
	return os.WriteFile(name, data, mode)
}

// edit changes a file, or makes it from nothing.
func (b *builder) edit(name string, change func(old []byte) ([]byte, error)) error {
	old, readErr := os.ReadFile(name)
	if readErr != nil && !errors.Is(readErr, fs.ErrNotExist) {
		return readErr
	}
	data, err := change(old)
	if err != nil {
		return err
	}
	if readErr != nil {
		return b.create(name, data, 0o644)
	}
	b.undo = append(b.undo, func() { _ = os.WriteFile(name, old, 0o644) })
	return os.WriteFile(name, data, 0o644)
}

func (b *builder) createIfMissing(name, text string) error {
	if exists(name) {
		return nil
	}
	return b.create(name, []byte(text), 0o644)
}
