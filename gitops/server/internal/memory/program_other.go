//go:build !linux

package memory

func unmapProgram() error { return nil }
