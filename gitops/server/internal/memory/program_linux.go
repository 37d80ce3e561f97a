package memory

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// stripe is the most that one page fault may map again.
const stripe = 64 << 10

// span is a range of addresses.
type span struct{ start, end uintptr }

func unmapProgram() error {
	program, err := os.Readlink("/proc/self/exe")
	if err != nil {
		return err
	}
	smaps, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		return err
	}
	for _, s := range unchanged(string(smaps), program) {
		for start := s.start; start < s.end; start += stripe {
			// A fault maps a whole folio of the page cache, up to 2 MiB, if that lies
			// within one mapping. Stripes that differ in any advice are separate mappings,
			// and this advice does nothing else: core dumps leave these pages out anyway.
			advice := [2]uintptr{unix.MADV_DODUMP, unix.MADV_DONTDUMP}[start/stripe%2]
			part := span{start, min(start+stripe, s.end)}
			if err := part.advise(advice); err != nil {
				return err
			}
		}
		if err := s.advise(unix.MADV_DONTNEED); err != nil {
			return err
		}
	}
	return nil
}

func (s span) advise(advice uintptr) error {
	if _, _, errno := unix.Syscall(unix.SYS_MADVISE, s.start, s.end-s.start, advice); errno != 0 {
		return os.NewSyscallError("madvise", errno)
	}
	return nil
}

// unchanged returns the mappings of a file that can be read from it again: those
// that are read-only, and that no loader or debugger has written to.
func unchanged(smaps, file string) (spans []span) {
	var mapping span
	var candidate bool
	var proofs int
	for line := range strings.Lines(smaps) {
		name, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		switch {
		case !strings.HasSuffix(name, ":"):
			_, err := fmt.Sscanf(name, "%x-%x", &mapping.start, &mapping.end)
			candidate, proofs = err == nil && strings.HasPrefix(rest, "r-") && strings.HasSuffix(rest, " "+file), 0
		case candidate && (name == "Anonymous:" || name == "Swap:") && strings.TrimSpace(rest) == "0 kB":
			if proofs++; proofs == 2 {
				spans = append(spans, mapping)
			}
		}
	}
	return spans
}
