package kafkaspout

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/gotrident/go-trident/internal/kafkawire"
	"github.com/gotrident/go-trident/spouts"
)

// survey lists the spout's topics, over a connection that lasts for this one question.
func (s *spout) survey(ctx context.Context) ([]kafkawire.Topic, error) {
	if s.info.Err != nil {
		return nil, s.info.Err
	}
	directory := s.roster.directory()
	defer directory.close()
	topics, err := directory.lookUp(ctx, s.cfg.Topics)
	for _, topic := range topics {
		if topic.Err != nil {
			return nil, topicError(topic)
		}
	}
	return topics, err
}

// visit calls ask for every leader at once, with the partitions that it leads.
func (s *spout) visit(ctx context.Context, topics []kafkawire.Topic, ask func(*kafkawire.Conn, []kafkawire.Partition) error) error {
	led := map[string][]kafkawire.Partition{}
	for _, topic := range topics {
		for _, p := range topic.Partitions {
			led[p.Leader] = append(led[p.Leader], p)
		}
	}
	failures := make(chan error, len(led))
	var visits sync.WaitGroup
	for leader, partitions := range led {
		if leader == "" {
			failures <- fmt.Errorf("%w: %v has no leader", spouts.ErrUnavailable, partitionOf(partitions[0]))
			continue
		}
		visits.Go(func() {
			conn, err := kafkawire.Dial(ctx, s.cfg.Transport, leader)
			if err == nil {
				defer conn.Close()
				err = ask(conn, partitions)
			}
			if err != nil {
				failures <- err
			}
		})
	}
	visits.Wait()
	close(failures)
	return <-failures
}

// classify marks an error that waiting may cure.
func classify(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case kafkawire.Transient(err) && !errors.Is(err, spouts.ErrUnavailable):
		return fmt.Errorf("%w: %w", spouts.ErrUnavailable, err)
	}
	return err
}
