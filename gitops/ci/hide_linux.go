package ci

import "golang.org/x/sys/unix"

// hideProcess keeps operations, which run as the same user, from reading the
// token out of /proc/PID/environ or our memory.
func hideProcess() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }
