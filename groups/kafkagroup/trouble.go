package kafkagroup

import (
	"log/slog"
	"time"
)

const warnEvery = 30 * time.Second

// A trouble keeps a failure that repeats from filling the log.
type trouble struct{ warned time.Time }

func (t *trouble) warn(logger *slog.Logger, what string, err error) {
	if time.Since(t.warned) >= warnEvery {
		t.warned = time.Now()
		logger.Warn(what, "error", err)
	}
}
