package kafkaspout

import (
	"context"
	"errors"
	"os"
	"time"
)

const (
	firstPause   = 20 * time.Millisecond
	longestPause = time.Second
	// quietPause is the pause from which failures are logged. It is reached after about a third of a second.
	quietPause = 8 * firstPause
	warnEvery  = 30 * time.Second
)

// A trouble is a series of failures of one thing: the cluster, a broker or a partition.
type trouble struct {
	pause  time.Duration
	warned time.Time
}

// fail logs a failure if that is due, and says how long to wait. A short series is not logged: brokers close idle
// connections, and leaders move, as a matter of course.
func (t *trouble) fail(s *feed, cause error) time.Duration {
	if (t.pause >= quietPause || errors.Is(cause, os.ErrDeadlineExceeded)) && time.Since(t.warned) >= warnEvery {
		t.warned = time.Now()
		if s.replays {
			s.logger.Warn("Kafka is unavailable: the replay waits for it", "error", cause)
		} else {
			s.logger.Warn("Kafka is unavailable: retrying, and reading the partitions that can be reached", "error", cause)
		}
	}
	t.pause = min(max(2*t.pause, firstPause), longestPause)
	return t.pause
}

// end notes a success.
func (t *trouble) end(s *feed, what string) {
	if !t.warned.IsZero() {
		s.logger.Info("Kafka is available again", "where", what)
	}
	*t = trouble{}
}

// sleep returns early if the context ends or wake, which may be nil, is signalled.
func sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) {
	select {
	case <-time.After(d):
	case <-wake:
	case <-ctx.Done():
	}
}
