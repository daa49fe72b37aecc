package kafkaspout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/gotrident/go-trident/internal/kafkawire"
)

const (
	// longPoll is how long a broker holds a fetch that finds nothing. It answers as soon as a record comes.
	longPoll = 500 * time.Millisecond
	// replyBytes is room for what a reply says about each partition, besides its records.
	replyBytes = 64
)

// A fetcher reads the partitions of one leader, over one connection.
//
// A log can only be cut short by a change of leader, which the epoch in each fetch brings to light, or by a restart,
// which ends the connection. So it is enough to compare fingerprints once on each connection.
type fetcher struct {
	*feed
	leader string
	// cursors are in the order of their turns: one that was served goes to the back.
	cursors []*cursor
	trouble trouble
	conn    *kafkawire.Conn
	counter *kafkawire.Decoder // nil unless positions count records

	asked, served []*cursor
	reads         []*kafkawire.Read
}

func (f *fetcher) run(ctx context.Context) {
	if f.counts() {
		f.counter = &kafkawire.Decoder{Limit: f.cfg.MaxBatchBytes}
	}
	for {
		err := f.session(ctx)
		var names []string
		for _, c := range f.cursors {
			if c.done {
				continue
			}
			c.verified = false
			c.queue.setBehind(c, false)
			c.queue.setUnknown(c)
			names = append(names, c.String())
		}
		if err == nil || ctx.Err() != nil && !errors.Is(err, ErrPositionLost) {
			return
		}
		if !kafkawire.Transient(err) {
			f.fail(err)
			return
		}
		if len(names) == 0 {
			return
		}
		f.askAgain()
		sleep(ctx, f.trouble.fail(f.feed, fmt.Errorf("%s: %w", some(names), err)), nil)
	}
}

// session fetches until the connection fails, or every cursor has finished its replay.
func (f *fetcher) session(ctx context.Context) (err error) {
	if f.conn, err = kafkawire.Dial(ctx, f.cfg.Transport, f.leader); err != nil {
		return err
	}
	defer f.conn.Close()
	for err == nil && len(f.cursors) > 0 {
		if err = f.round(ctx); err == nil {
			f.cursors = slices.DeleteFunc(f.cursors, (*cursor).over)
			err = ctx.Err()
		}
	}
	return err
}

// round makes one fetch for the cursors that are not pausing.
func (f *fetcher) round(ctx context.Context) error {
	f.asked, f.reads, f.served = f.asked[:0], f.reads[:0], f.served[:0]
	now, wait := time.Now(), longPoll
	early := now.UnixMilli() < f.cfg.Until.millis
	if !early {
		if err := f.findStops(f.cursors); err != nil {
			return err
		}
	}
	for _, c := range f.cursors {
		if c.over() {
			continue
		}
		if c.seek != 0 && !c.resume.After(now) {
			if err := f.settle(c, f.seek(c)); err != nil {
				return err
			}
		}
		if c.resume.After(now) {
			wait = min(wait, c.resume.Sub(now)+time.Millisecond)
		} else if !c.halt() {
			c.aim()
			f.asked, f.reads = append(f.asked, c), append(f.reads, &c.read)
		}
	}
	if len(f.asked) == 0 {
		if slices.ContainsFunc(f.cursors, func(c *cursor) bool { return !c.over() }) {
			sleep(ctx, wait, nil)
		}
		return nil
	}

	var buf *buffer
	room := max(f.pool.size-(1+len(f.asked))*replyBytes-f.pool.size/64, f.pool.size/2)
	err := f.conn.Fetch(kafkawire.Fetch{
		// The batch that a limit cuts short is sent in vain, so there is only one limit. The turns keep things fair.
		Reads: f.reads, MaxBytes: room, MaxPartitionBytes: room, Wait: wait,
		Buffer: func(size int) (_ []byte, err error) {
			if size > f.cfg.MaxBatchBytes+f.pool.size+len(f.asked)*replyBytes {
				return nil, fmt.Errorf("%w: a reply has %d bytes", kafkawire.ErrTooLarge, size)
			}
			if buf, err = f.pool.get(ctx, size); err != nil {
				return nil, err
			}
			return buf.data, nil
		},
	})
	if buf != nil {
		defer buf.release()
	}
	if err == nil && early {
		err = f.findStops(f.asked)
	}
	if err != nil {
		return err
	}
	f.trouble.end(f.feed, f.leader)
	if err = f.deliver(buf); err != nil {
		return err
	}
	for _, c := range f.asked {
		if !c.halt() {
			c.queue.setReached(c, now)
		}
	}
	return nil
}

// deliver queues what a fetch brought.
func (f *fetcher) deliver(buf *buffer) error {
	// All lag is noted first, so that no piece closes the job's batch while the rest of the reply is being skimmed.
	for _, c := range f.asked {
		c.queue.setBehind(c, c.read.Answered && c.read.Err == nil && c.at.Offset < min(c.read.LastStable, c.bound()))
	}
	for _, c := range f.asked {
		if !c.read.Answered || c.over() || c.halt() {
			continue
		}
		offset, verified := c.at.Offset, c.verified
		if err := f.settle(c, f.accept(c, buf)); err != nil {
			return err
		}
		if c.at.Offset != offset || c.verified != verified {
			f.served = append(f.served, c)
		}
	}
	// The served are in the order of the cursors.
	served := f.served
	waiting := slices.DeleteFunc(f.cursors, func(c *cursor) bool {
		if len(served) == 0 || c != served[0] {
			return false
		}
		served = served[1:]
		return true
	})
	f.cursors = append(waiting, f.served...) //nolint:gocritic // Both share one array.
	return nil
}

// settle deals with how one partition fared. What it returns ends the session.
func (f *fetcher) settle(c *cursor, err error) error {
	if err == nil {
		c.trouble.end(f.feed, c.key)
		return nil
	}
	c.queue.setBehind(c, false)
	if cause, ok := errors.AsType[loss](err); ok {
		return f.lose(c, cause)
	}
	// An error code is about the partition alone, and leaves the connection sound.
	if errors.As(err, new(kafka.Error)) && kafkawire.Transient(err) {
		c.verified, c.resume = false, time.Now().Add(c.trouble.fail(f.feed, err))
		f.askAgain()
		return nil
	}
	return err
}

func (f *fetcher) accept(c *cursor, buf *buffer) error {
	read := &c.read
	if errors.Is(read.Err, kafka.OffsetOutOfRange) || read.Err == nil && read.HighWatermark < c.needs() {
		return f.checkRange(c)
	}
	if read.Err != nil {
		return fmt.Errorf("broker %s: %v: %w", f.leader, c, read.Err)
	}
	r, err := c.skim(buf, f.counter)
	if err != nil {
		return fmt.Errorf("%v: %w", c, err)
	}
	c.queue.setBehind(c, c.at.Offset < min(read.LastStable, c.bound()))
	if c.replay != nil && c.at.Offset == c.bound() {
		return f.finish(c, r)
	}
	if r.stored != nil {
		c.queue.push(r)
	}
	return nil
}

// checkRange finds out why a fetch fell outside the log. A new leader's fetches can show an end that is out of date,
// but it holds back its answer to this question until it has caught up.
func (f *fetcher) checkRange(c *cursor) error {
	earliest, err := f.conn.Offsets(kafkawire.Earliest, c.read.Partition)
	if err != nil {
		return err
	}
	end, err := f.conn.Offsets(kafkawire.HighWatermark, c.read.Partition)
	switch {
	case err != nil:
		return err
	case end[0] < c.needs():
		return loss(fmt.Sprintf("it was read up to offset %d, but now ends at %d: the log was cut short or replaced", c.needs(), end[0]))
	case earliest[0] > c.at.Offset:
		return f.loseFront(c, earliest[0])
	case earliest[0] > c.read.Offset:
		c.verified = true // All that was read is gone, and nothing else: there is no batch to compare.
		return nil
	}
	return fmt.Errorf("broker %s: %v: %w", f.leader, c, kafka.OffsetNotAvailable)
}

// seek resolves where a new or lost cursor goes on.
func (f *fetcher) seek(c *cursor) error {
	offsets, err := f.conn.Offsets(c.seek, c.read.Partition)
	if err != nil {
		return err
	}
	if !c.lost && c.replay == nil && offsets[0] > 0 {
		c.logger.Warn("a Kafka partition with no stored position starts after records that were deleted", "where", c.String(), "offset", offsets[0])
	}
	f.jump(c, offsets[0])
	if c.replay != nil && c.at.Offset >= c.bound() {
		return f.finish(c, c.emptyRun())
	}
	return nil
}
