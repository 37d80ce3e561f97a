package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// firstCollection is more memory than a plan of a thousand nodes ever allocates.
	firstCollection = 56 << 20
	// headroom is the least that may be allocated between two later collections.
	headroom = 64 << 20
)

// delayCollection spares a short command the garbage collector, which would
// take a quarter of its time, and a job with a small heap most of its runs.
func delayCollection() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetGCPercent(-1)
	limit := debug.SetMemoryLimit(firstCollection)
	afterCollection(func() {
		keepHeadroom()
		debug.SetMemoryLimit(limit)
	})
}

func keepHeadroom() {
	const usual, leastHeap = 100, 4 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(max(usual, int(100*headroom/max(live[0].Value.Uint64(), leastHeap))))
	afterCollection(keepHeadroom)
}

func afterCollection(do func()) {
	runtime.AddCleanup(new([32]byte), func(struct{}) { do() }, struct{}{})
}
