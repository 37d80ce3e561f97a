package field

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tutti-ops/tutti/gitops"
	"github.com/tutti-ops/tutti/gitops/forge"
	"github.com/tutti-ops/tutti/gitops/forge/forgetest"
)

// E7. A few are enough to tell one clone from one for each.
func TestOpenPullRequestsShareOneClone(t *testing.T) {
	const open, weight = 8, 256 << 10
	s := newStage(t, setting{Options: gitHub, bot: true, start: ballast(weight)})
	for i := range open {
		s.bot.Deliver(s.bot.PullRequestEvent(s.Propose(fmt.Sprint("left-", i), ensemble("app", web(i)))))
	}
	s.bot.Settle()
	s.expectPlan(open, forge.Success)
	var size int64
	s.must(filepath.WalkDir(filepath.Join(s.bot.Data, "mirrors"), func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			size += info.Size()
		}
		return nil
	}))
	if size < weight || size > 3*weight {
		t.Errorf("the bot keeps %d bytes of a repository of %d", size, weight)
	}
}

// ballast is a file that cannot be compressed.
func ballast(size int) files {
	data := make([]byte, size)
	rand.Read(data)
	return files{"ballast": string(data)}
}

// room is the size at which the disk seems full. It leaves the bot's queue enough.
const room = 2 << 20

// E7. A limit on the size of files stands in for the full disk, which would
// take privileges to make; for the action, a folder that cannot be written in.
func TestAFullDiskFailsTheStatusUntilItIsFreed(t *testing.T) {
	each(t, hosted, nil, func(s *stage) {
		number := s.reviewed("app", ensemble("app", web(1)))
		heavy := s.Propose("heavy", ballast(room+1<<16))
		whileFull := func(event func(), job func() *forgetest.Job, commit, name string) {
			if s.bot != nil {
				s.limitFiles(s.bot.Pid(), room)
				defer s.limitFiles(s.bot.Pid(), unix.RLIM_INFINITY)
				event()
			} else {
				full := job()
				full.Env = append(full.Env, "RUNNER_TEMP="+os.DevNull)
				s.action.Run(full)
			}
			if status := s.AwaitStatus(commit, name); status.State != forge.Failure {
				s.T.Fatalf("%s is %+v", name, status)
			}
		}
		whileFull(func() { s.bot.Deliver(s.bot.PullRequestEvent(heavy)) }, func() *forgetest.Job { return s.PullRequestJob(heavy) }, s.Tip("heavy"), gitops.StatusPlan)
		s.front.PullRequest(heavy)
		s.ExpectStatus(s.Tip("heavy"), gitops.StatusPlan, forge.Success)

		s.Push("main", ballast(room+1<<16))
		merged := s.Merge(number, forge.MergeCommit)
		whileFull(func() { s.bot.Deliver(s.bot.PushEvent("main")) }, func() *forgetest.Job { return s.PushJob("main") }, merged, gitops.StatusDeploy)
		s.Trace.Expect()
		s.front.Push("main")
		s.Trace.Expect("web 1")
		s.ExpectStatus(merged, gitops.StatusDeploy, forge.Success)
	})
}

// limitFiles bounds the files that a process and its later children can write.
func (s *stage) limitFiles(pid int, size uint64) {
	s.must(unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
}
