package exec

import "context"

// An errand is a goroutine that can be stopped.
type errand struct {
	cancel func()
	done   chan struct{}
	err    error
}

// startErrand tells ended when f has returned.
func startErrand(ctx context.Context, ended func(), f func(context.Context) error) *errand {
	e := &errand{done: make(chan struct{})}
	ctx, e.cancel = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer ended()
		defer close(e.done)
		e.err = safely(func() error { return f(ctx) })
	}()
	return e
}

func (e *errand) ended() bool {
	select {
	case <-e.done:
		return true
	default:
		return false
	}
}

// stop waits for the end. It does nothing if e is nil.
func (e *errand) stop() {
	if e != nil {
		e.cancel()
		<-e.done
	}
}
