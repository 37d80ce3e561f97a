package configurator

import (
	"errors"
	"fmt"
	"regexp"
)

// This file tells a check that says "no" from one that says nothing.

// ErrNoAnswer is wrapped by the error of a check that has not found out whether
// its instance exists. The job then runs none of the instance's other operations.
var ErrNoAnswer = errors.New("the check gave no answer")

// exitStatus is the failure of a program that ran to its end.
type exitStatus struct {
	code int
	// unstarted means that it could not read or find what it was to run.
	unstarted bool
}

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", s.code) }

// cannotStart matches what shells and Python say of a script or a program that is
// missing or malformed. Their exit status does not tell, least of all in a pipeline.
var cannotStart = regexp.MustCompile(`(?m)^\S+: (?:-c: )?(?:line )?\d+: (?:.*: (?:command )?not found$|[Ss]yntax error|(?:cannot|Can't) open [^:]*\.sh\b)|^\S+: can't open file '|^SyntaxError: `)

// firstReservedStatus is that of the timeout command. From there on a shell says
// that a program could not start or was killed, and ssh that it had no connection.
const firstReservedStatus = 124

var errSaidToFail = errors.New(`input "done" says that it failed`)

// saysNo reports whether a failure is the verdict of the operation's own program or text.
func saysNo(failure error) bool {
	status, exited := errors.AsType[exitStatus](failure)
	return exited && status.code < firstReservedStatus && !status.unstarted || errors.Is(failure, errSaidToFail)
}

// isMute reports whether a check has ended so that there is nothing for its
// templates to read. They would take the lack of output for a missing instance.
func (t *Task) isMute(failure error) bool { return t.Checks && failure != nil && !saysNo(failure) }

// judge marks the failure of a check that gave no answer. A configurator that is
// not passive answers only with a status.
func (t *Task) judge(result Result, failure error) error {
	answered := result.Status != ""
	if t.traits.Passive {
		answered = saysNo(failure)
	}
	if !t.Checks || failure == nil || answered || errors.Is(failure, ErrNoAnswer) {
		return failure
	}
	return fmt.Errorf("%w: %w", ErrNoAnswer, failure)
}
