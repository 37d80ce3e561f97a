package proc

import "syscall"

// groupAttributes gives the child a session, and so a group, of its own. With
// no terminal, a program that wants to prompt fails instead of waiting.
// Pdeathsig covers the moment before the watchdog has heard of the child.
func groupAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}
