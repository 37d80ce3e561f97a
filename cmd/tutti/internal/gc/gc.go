// Package gc spares a short command that imports it the garbage collector, which
// would take a quarter of its time, and a job with a small heap most of its runs.
// It acts in init because the libraries' own inits would start a collection.
package gc

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
)

const (
	// firstCollection is more memory than a plan of a thousand nodes ever allocates.
	firstCollection = 56 << 20
	// headroom is the least that may be allocated between two later collections.
	headroom = 64 << 20
)

func init() {
	waitsOnForges := slices.Contains(os.Args, "cloudmap") // the memory would buy nothing
	if waitsOnForges || os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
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
