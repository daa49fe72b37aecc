package spouttest

import (
	"context"
	"crypto/rand"
	"runtime/pprof"
	"slices"
	"strings"
	"time"
)

// leavesNoGoroutine closes a source in the middle of its input. A goroutine inherits its starter's profiling labels,
// which tells the source's from those of other tests and of a server in this process.
func leavesNoGoroutine(x *trial) (err error) {
	mark := rand.Text()
	pprof.Do(x.ctx, pprof.Labels("spouttest", mark), func(context.Context) {
		err = x.with(reading{spout: x.spout, from: x.begin, limit: 3}, func(s *session) error {
			p, err := s.next(x.ctx)
			if err != nil {
				return err
			}
			return p.release()
		})
	})
	if err != nil {
		return err
	}
	// A goroutine that has signalled its end may take a moment to go.
	for wait := time.Millisecond; ; wait *= 2 {
		left, err := x.goroutinesWith(mark)
		if err != nil || len(left) == 0 {
			return err
		}
		if wait > 2*time.Second {
			return broken("goroutines are left after Close:\n%s", strings.Join(left, "\n\n"))
		}
		time.Sleep(wait)
	}
}

func (x *trial) goroutinesWith(mark string) ([]string, error) {
	var profile strings.Builder
	err := pprof.Lookup("goroutine").WriteTo(&profile, 1)
	return slices.DeleteFunc(strings.Split(profile.String(), "\n\n"), func(stack string) bool {
		return !strings.Contains(stack, mark) ||
			slices.ContainsFunc(x.Lingering, func(name string) bool { return strings.Contains(stack, name) })
	}), err
}
