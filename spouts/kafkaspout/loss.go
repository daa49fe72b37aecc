package kafkaspout

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/gotrident/go-trident/internal/kafkawire"
)

// ErrPositionLost says that a stored position no longer names the data that it was taken from, so that going on would
// skip records or count them twice. [Config.OnLost] chooses to go on all the same.
var ErrPositionLost = errors.New("position lost")

// A loss is the cause of a lost position.
type loss string

func (l loss) Error() string { return string(l) }

// excuse gives the error that stops the source, or else logs what the policy does instead.
func (s *feed) excuse(logger *slog.Logger, what string, cause loss, instead string) error {
	if s.cfg.OnLost == Stop {
		return fmt.Errorf("%s: %w: %s. To go on and accept inexact results, set Config.OnLost to FromEarliest or FromLatest; "+
			"for exact ones, rebuild the state under a new name", what, ErrPositionLost, cause)
	}
	logger.Warn("Kafka position lost: results may be inexact", "where", what, "cause", string(cause), "action", instead)
	return nil
}

// lose applies the policy to a cursor whose position is of no more use.
func (s *feed) lose(c *cursor, cause loss) error {
	instead, point := "going on from the earliest offset", kafkawire.Earliest
	if c.replay != nil {
		instead = "leaving the rest of the partition out of the replay"
	} else if s.cfg.OnLost == FromLatest {
		instead, point = "going on from the latest offset", kafkawire.LastStable
	}
	if err := s.excuse(c.logger, c.String(), cause, instead); err != nil {
		return err
	}
	if c.replay != nil {
		c.replay.excused = true
		return s.finish(c, c.emptyRun())
	}
	c.at, c.seek, c.lost = c.at.jumped(0), point, true
	return nil
}

// loseFront applies the policy to a cursor that lies before the partition's earliest offset.
func (s *feed) loseFront(c *cursor, earliest int64) error {
	cause := loss(fmt.Sprintf("retention or a request to delete records has removed offsets %d to %d, which were yet to be processed",
		c.at.Offset, earliest-1))
	if c.replay == nil || s.cfg.OnLost != FromEarliest || earliest >= c.bound() {
		return s.lose(c, cause)
	}
	c.at, c.replay.excused = c.at.jumped(earliest), true
	return s.excuse(c.logger, c.String(), cause, "replaying what is left")
}

// jump moves a cursor to an offset that does not follow from its last. After a loss the job's batch ends there,
// because a range that spans a jump could not be replayed.
func (s *feed) jump(c *cursor, offset int64) {
	c.at.Offset = offset
	if c.lost {
		r := c.emptyRun()
		r.stored, r.jump = c.at.encode(), true
		c.queue.push(r)
	}
	c.seek, c.lost = 0, false
}

// finish queues the last run of a cursor's replay, if the replay had as many records as the first reading.
func (s *feed) finish(c *cursor, last run) error {
	until := c.replay.until
	if s.counts() && until.fingerprinted() && !c.replay.excused && c.at.Records != until.Records {
		cause := loss(fmt.Sprintf("the range to replay, up to offset %d, differs by %+d records from when it was first read: "+
			"compaction or retention has changed it", until.Offset, c.at.Records-until.Records))
		if err := s.excuse(c.logger, c.String(), cause, "replaying what is there"); err != nil {
			return err
		}
	}
	c.done, last.stored = true, c.replay.stored
	c.queue.push(last)
	c.queue.finishOne()
	return nil
}
