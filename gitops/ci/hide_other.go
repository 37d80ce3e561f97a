//go:build !linux

package ci

// hideProcess has no counterpart outside Linux.
func hideProcess() error { return nil }
