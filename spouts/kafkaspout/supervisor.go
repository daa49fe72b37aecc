package kafkaspout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gotrident/go-trident/internal/kafkawire"
)

// joinEvery spaces out the restarts of the fetchers while lanes are opened one after another.
const joinEvery = 50 * time.Millisecond

// A supervisor follows the cluster. Whenever a topic, a partition or a leader changes, or a lane joins, it stops all
// fetchers and starts new ones, so a cursor never has two owners and needs no lock.
type supervisor struct {
	*feed
	// whole is the source that gets the partitions which are discovered, unless the feed is shared or replays.
	whole   *source
	topics  []string
	cursors map[partition]*cursor
	// changed says that a cursor has yet to be given to a fetcher, or that one which had none may have left.
	changed bool

	layout  []kafkawire.Partition
	deleted map[string]bool
	// described has the topics whose partitions have been listed, or that are known to be deleted.
	described map[string]bool
	fetchers  sync.WaitGroup
	dismiss   func()
	// unserved is why some partition has no fetcher, or nil.
	unserved error
}

func (s *supervisor) run(ctx context.Context) error {
	directory := s.roster.directory()
	defer directory.close()
	defer s.stopFetchers()
	s.cursors, s.deleted, s.described = map[partition]*cursor{}, map[string]bool{}, map[string]bool{}
	var cluster trouble
	for ctx.Err() == nil {
		joined := s.admit()
		topics, err := directory.lookUp(ctx, s.topics)
		if err == nil {
			err = s.follow(ctx, topics)
		}
		switch {
		case ctx.Err() != nil:
		case err != nil && !kafkawire.Transient(err):
			return err
		case err != nil || s.unserved != nil:
			sleep(ctx, cluster.fail(s.feed, errors.Join(err, s.unserved)), nil)
		default:
			cluster.end(s.feed, "cluster")
			if joined && s.shared {
				sleep(ctx, joinEvery, nil)
			}
			sleep(ctx, s.cfg.DiscoverEvery, s.stale)
		}
	}
	return ctx.Err()
}

// admit takes in the cursors of new sources, forgets those of closed ones, and reports whether there were new ones.
func (s *supervisor) admit() bool {
	joining := s.takeJoining()
	for _, c := range joining {
		s.cursors[c.partition], s.changed = c, true
	}
	before := len(s.cursors)
	maps.DeleteFunc(s.cursors, func(_ partition, c *cursor) bool { return c.queue.closed.Load() })
	s.changed = s.changed || len(s.cursors) < before && s.unserved != nil
	if s.topics = s.cfg.Topics; !s.discovers() {
		// A batch is replayed whole even if the program no longer reads one of its topics.
		named := map[string]bool{}
		for p := range s.cursors {
			named[p.topic] = true
		}
		s.topics = slices.Sorted(maps.Keys(named))
	}
	return len(joining) > 0
}

func (s *supervisor) discovers() bool { return !s.shared && !s.replays }

func (s *supervisor) stopFetchers() {
	if s.dismiss != nil {
		s.dismiss()
		s.fetchers.Wait()
	}
}

// follow brings the fetchers in line with the cluster.
func (s *supervisor) follow(ctx context.Context, topics []kafkawire.Topic) error {
	var layout []kafkawire.Partition
	var waiting error
	for _, topic := range topics {
		switch {
		case topic.Err == nil:
			layout = append(layout, topic.Partitions...)
			delete(s.deleted, topic.Name)
			s.described[topic.Name] = true
		case missing(topic) && s.knows(topic.Name):
			if !s.deleted[topic.Name] {
				if err := s.excuse(s.logger, fmt.Sprintf("topic %q", topic.Name), "the topic has been deleted", "waiting for it to be made again"); err != nil {
					return err
				}
			}
			s.deleted[topic.Name], s.described[topic.Name] = true, true
		case kafkawire.Transient(topicError(topic)):
			waiting = topicError(topic)
		default:
			return topicError(topic)
		}
	}
	if s.dismiss == nil || s.changed || !slices.Equal(layout, s.layout) {
		if err := s.rearrange(ctx, topics, layout); err != nil {
			return err
		}
	}
	if s.discovers() && len(s.described) == len(s.topics) {
		s.whole.queue.watch(maps.Values(s.cursors))
	}
	return waiting
}

func (s *supervisor) rearrange(ctx context.Context, topics []kafkawire.Topic, layout []kafkawire.Partition) error {
	s.stopFetchers()
	for _, topic := range topics {
		if err := s.identify(topic); err != nil {
			return err
		}
		if s.discovers() {
			s.discover(topic)
		}
	}
	s.changed = false
	s.startFetchers(ctx, layout)
	return nil
}

func (s *supervisor) knows(topic string) bool {
	for p := range s.cursors {
		if p.topic == topic {
			return true
		}
	}
	return false
}

// identify checks that a topic is the one that its cursors were reading.
func (s *supervisor) identify(topic kafkawire.Topic) error {
	id := topic.ID.String()
	for _, c := range s.cursors {
		if c.topic != topic.Name || c.over() {
			continue
		}
		var cause loss
		switch {
		case c.replay != nil && s.deleted[c.topic]:
			cause = "the topic has been deleted"
		case c.at.otherTopic(id), c.replay != nil && c.replay.until.otherTopic(id):
			cause = loss("the topic was deleted and made again, or this is another cluster: its id is now " + id)
		case c.replay != nil && c.at.Offset > c.bound():
			cause = loss(fmt.Sprintf("the range to replay runs backwards, from offset %d to %d", c.at.Offset, c.bound()))
		}
		if id != "" {
			c.at.TopicID = id
		}
		if cause == "" {
			continue
		}
		if err := s.lose(c, cause); err != nil {
			return err
		}
		if !c.done && int(c.index) >= len(topic.Partitions) {
			s.jump(c, 0) // The new topic has fewer partitions. Should it gain this one, that starts at 0.
		}
	}
	return nil
}

// discover adds cursors for a topic's new partitions. One that was added after the stream first saw the topic starts
// at 0 and not at its earliest offset, so that records which were deleted unread count as a loss.
func (s *supervisor) discover(topic kafkawire.Topic) {
	original := len(topic.Partitions)
	for _, c := range s.cursors {
		if c.topic == topic.Name && c.at.Partitions > 0 {
			original = min(original, c.at.Partitions)
		}
	}
	for _, p := range topic.Partitions {
		if key := partitionOf(p); s.cursors[key] == nil {
			c := s.whole.newCursor(key)
			c.at = position{TopicID: topic.ID.String(), Partitions: original}
			if int(p.Index) >= original {
				c.seek = 0
			}
			s.cursors[key] = c
		}
	}
}

func (s *supervisor) startFetchers(ctx context.Context, layout []kafkawire.Partition) {
	for _, c := range s.cursors {
		c.read = kafkawire.Read{}
	}
	led, exists := map[string][]*cursor{}, map[string]bool{}
	for _, p := range layout {
		exists[p.Topic] = true
		if c := s.cursors[partitionOf(p)]; c != nil && !c.over() {
			c.read.Partition, c.announced = p, false
			led[p.Leader] = append(led[p.Leader], c)
		}
	}
	var leaderless []string
	for _, c := range s.cursors {
		if c.over() {
			continue
		}
		expected := c.read.Topic != "" || c.needs() > 0 || c.announced
		if expected && c.read.Leader == "" {
			leaderless = append(leaderless, c.String())
		}
		absent := !expected && exists[c.topic]
		if c.queue.setAbsent(c, absent); absent && s.cfg.Until.kind != nowhere {
			c.done = true
			c.queue.setHalted(c, true)
		}
	}
	if s.layout, s.unserved = layout, nil; len(leaderless) > 0 {
		s.unserved = fmt.Errorf("no leader for %s", some(leaderless))
	}
	delete(led, "")
	ctx, s.dismiss = context.WithCancel(ctx)
	for leader, cursors := range led {
		f := &fetcher{feed: s.feed, leader: leader, cursors: cursors}
		s.fetchers.Go(func() { f.run(ctx) })
	}
}

// some shortens a list of partitions for a log line.
func some(partitions []string) string {
	if len(partitions) == 1 {
		return partitions[0]
	}
	return fmt.Sprintf("%s and %d more", slices.Min(partitions), len(partitions)-1)
}
