// Package jinja renders Jinja templates as Unfurl does: with native types,
// Python's methods, and Jinja's and Ansible's filters and tests.
//
// A template reaches nothing but its [Env]. It never changes the values that it
// is given, never drops their marks, and is stopped at fixed limits of work and
// size. Renders may run concurrently.
package jinja

import (
	"context"
	"errors"
	"strings"

	"github.com/tutti-ops/tutti/value"
)

// IsTemplate reports whether s holds Jinja markup.
func IsTemplate(s string) bool {
	return strings.Contains(s, "{{") || strings.Contains(s, "{%") || strings.Contains(s, "{#")
}

// Render evaluates source, a string, without the space around it. A template
// that is one expression gives that value, and text that reads as a Python
// literal gives that literal. Parses are cached.
//
// A mistake is a [diag.Diagnostic] at the position of source. If that position
// has a file but no line, source is taken to be the whole of that file.
func Render(ctx context.Context, source value.Value, env *Env) (value.Value, error) {
	return value.Null, errors.ErrUnsupported
}

// RenderText is [Render], but its result is always a string.
func RenderText(ctx context.Context, source value.Value, env *Env) (value.Value, error) {
	return value.Null, errors.ErrUnsupported
}

// Check reports a syntax error in source, without evaluating it.
func Check(source value.Value) error { return errors.ErrUnsupported }

// Function returns f as a value that a template can call.
func Function(name string, f Func) value.Value { return value.Null }
