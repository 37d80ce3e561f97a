package configurator

import (
	"errors"
	"io"
	"sync"
)

// Shared holds what the tasks of one job share, such as connections. The zero
// value is ready.
type Shared struct {
	mu    sync.Mutex
	byKey map[any]io.Closer
}

// Close closes all that it holds. The job calls it after its last task.
func (s *Shared) Close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, resource := range s.byKey {
		err = errors.Join(err, resource.Close())
	}
	return err
}

// Shared returns what the job's tasks share under a key, and calls open if this
// is the first to ask. Like a context's key, it should be of an unexported type.
func (t *Task) Shared(key any, open func() io.Closer) (io.Closer, error) {
	s := t.setting.Shared
	if s == nil {
		return nil, errNoJob
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byKey == nil {
		s.byKey = map[any]io.Closer{}
	}
	if s.byKey[key] == nil {
		s.byKey[key] = open()
	}
	return s.byKey[key], nil
}
