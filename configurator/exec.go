package configurator

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/tutti-ops/tutti/internal/proc"
	"github.com/tutti-ops/tutti/value"
)

var errNoJob = errors.New("only a running job can do this, not a plan")

// Log returns a new writer for the job's log, which masks secrets. In a plan it
// is an error. The caller closes it.
func (t *Task) Log() (io.WriteCloser, error) {
	if t.setting.Job == nil {
		return nil, errNoJob
	}
	return t.setting.Job.Stream(t), nil
}

// Command is a program that a task runs.
type Command struct {
	// Args is the program and its arguments.
	Args []string
	// Dir is an absolute path; it defaults to the ensemble's folder.
	Dir string
	// Env is added to the task's environment, as NAME=value.
	Env []string
	// Stdin is the program's input. It gets none if this is nil.
	Stdin []byte
	// Quiet keeps the standard output out of the job's log.
	Quiet bool
	// Hide are further secrets to mask in the log, which only this program prints.
	Hide []string
	// Limit is how many bytes of each stream are kept, if not the usual 8 MiB.
	Limit int
	// Grace is how long the program may take to stop once it is interrupted, if not
	// the usual 4 s. It gets no more than those where tutti itself is being stopped.
	Grace time.Duration
}

// Output is what a program left. A stream that holds a secret is sensitive,
// and one that is very long has its middle left out.
type Output struct {
	ExitCode       int
	Stdout, Stderr value.Value
}

// Err returns nil if the program exited with 0.
func (o Output) Err() error {
	switch {
	case o.ExitCode > 0:
		return exitStatus{code: o.ExitCode, unstarted: cannotStart.MatchString(o.Stderr.TextOrEmpty())}
	case o.ExitCode < 0:
		return fmt.Errorf("ended by signal %d", -o.ExitCode)
	}
	return nil
}

// Vars returns the output as the variables of a result template.
func (o Output) Vars() *value.Map {
	return value.NewMap(6).Set("stdout", o.Stdout).Set("stderr", o.Stderr).Set("returncode", value.Int(o.ExitCode))
}

// Exec runs a program in a process group of its own, with the task's
// environment, and logs what it prints. The error says that it could not start
// or was cut off; for its exit status see [Output.Err].
func (t *Task) Exec(ctx context.Context, c Command) (Output, error) {
	job := t.setting.Job
	if job == nil {
		return Output{}, errNoJob
	}
	env, err := t.Environment()
	if err != nil {
		return Output{}, err
	}
	stdout, stderr := t.stream(c.Hide), t.stream(c.Hide)
	defer stdout.Close()
	defer stderr.Close()
	command := proc.Command{Args: c.Args, Dir: c.Dir, Env: append(env.Environ(), c.Env...), Stderr: stderr, Limit: c.Limit, Grace: c.Grace}
	if command.Dir == "" {
		command.Dir = t.Abs(t.EnsembleDir())
	}
	if c.Stdin != nil {
		command.Stdin = bytes.NewReader(c.Stdin)
	}
	if !c.Quiet {
		command.Stdout = stdout
	}
	result, err := proc.Run(ctx, command)
	return Output{ExitCode: result.ExitCode, Stdout: t.Printed(result.Stdout.String()), Stderr: t.Printed(result.Stderr.String())}, err
}

// stream returns a new writer for the log, which also masks the texts in hide.
func (t *Task) stream(hide []string) io.WriteCloser {
	log := t.setting.Job.Stream(t)
	if len(hide) == 0 {
		return log
	}
	var masker proc.Masker
	masker.Add(hide...)
	return maskedLog{masker.Writer(log), log}
}

type maskedLog struct {
	io.WriteCloser
	log io.Closer
}

func (m maskedLog) Close() error { return errors.Join(m.WriteCloser.Close(), m.log.Close()) }

var terminalEscape = regexp.MustCompile("\x1b\\[[0-?]*[ -/]*[@-~]")

// Printed returns what a program wrote as a value: without colours, and
// sensitive if it holds a secret.
func (t *Task) Printed(text string) value.Value {
	if strings.Contains(text, "\x1b") {
		text = terminalEscape.ReplaceAllString(text, "")
	}
	v := value.String(strings.ToValidUTF8(text, "\uFFFD"))
	if t.setting.Job != nil && t.setting.Job.HoldsSecret(text) {
		return v.AsSensitive()
	}
	return v
}

// FindProgram returns the path of the first of names, such as
// "terraform|tofu", that is on the task's PATH.
func (t *Task) FindProgram(names string) (string, error) {
	env, err := t.Environment()
	if err != nil {
		return "", err
	}
	for name := range strings.SplitSeq(names, "|") {
		if found, err := proc.LookPath(name, env.Environ()); err == nil {
			return found, nil
		}
	}
	return "", fmt.Errorf("the program %s is not on the PATH", strings.ReplaceAll(names, "|", " or "))
}
