package exec

import (
	"sync"

	"github.com/gotrident/go-trident/report"
)

// A hookSet calls the hooks of all lanes.
type hookSet struct {
	mu  sync.Mutex
	all []report.Hooks
}

func (s *hookSet) resumed(t report.TakeOver) {
	callHooks(s, t, func(h report.Hooks) func(report.TakeOver) { return h.Resumed })
}

func (s *hookSet) committed(b report.Batch) {
	callHooks(s, b, func(h report.Hooks) func(report.Batch) { return h.Committed })
}

func (s *hookSet) failed(err error) {
	callHooks(s, err, func(h report.Hooks) func(error) { return h.Failed })
}

// queried takes no lock: a query must not wait for a batch's hook, which may itself make one.
func (s *hookSet) queried(q report.Query) {
	for _, h := range s.all {
		if h.Queried != nil {
			h.Queried(q)
		}
	}
}

func callHooks[T any](s *hookSet, arg T, pick func(report.Hooks) func(T)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, h := range s.all {
		if hook := pick(h); hook != nil {
			hook(arg)
		}
	}
}
