package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// firstCollection is more memory than a plan of a thousand nodes ever allocates.
const firstCollection = 56 << 20

// delayCollection spares a short command the garbage collector, which would
// take a quarter of its time. From the first collection on, all is as usual.
func delayCollection() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	percent, limit := debug.SetGCPercent(-1), debug.SetMemoryLimit(firstCollection)
	runtime.AddCleanup(new([32]byte), func(struct{}) {
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(limit)
	}, struct{}{})
}
