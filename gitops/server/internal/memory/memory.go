// Package memory shrinks a process that has gone idle.
package memory

import "runtime/debug"

// GiveBack returns the free heap to the system, which the runtime would take
// minutes to do, and on Linux unmaps the program's code until it is next run.
// That code stays in the page cache, which the kernel can reclaim either way.
func GiveBack() error {
	debug.FreeOSMemory()
	return unmapProgram()
}
