package kafkastate

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"time"

	"github.com/gotrident/go-trident/internal/kafkawire"
	"github.com/gotrident/go-trident/states"
)

// abortWait bounds how long a job's end waits for Kafka. The transaction's timeout does the same work later.
const abortWait = 2 * time.Second

// A session implements [states.Session]. Kafka lets only the holder of the lane's transactional id write, so guards
// are checked here, against what the session last read or wrote.
type session struct {
	output   *Output
	lane     string
	cluster  *kafkawire.Client
	producer producer
	outlets  []*outlet
	conduits []*conduit

	claimed bool                // and nothing has failed since
	log     kafkawire.Partition // as of the claim
	entries entries             // nil until they are read after the claim
	record  kafkawire.Builder
}

func (s *session) Info() states.StoreInfo { return s.output.Info() }

// visit is [kafkawire.Client.Visit] for the session's methods.
func (s *session) visit(ctx context.Context, f func() error) error {
	if s.output.err != nil {
		return s.output.err
	}
	err := s.cluster.Visit(ctx, f)
	if err != nil {
		s.claimed = false
	}
	return s.explain(err)
}

func (s *session) Claim(ctx context.Context) error {
	s.entries = nil
	for _, o := range s.outlets {
		o.expires = time.Time{}
	}
	for _, c := range s.conduits {
		c.stale = true
	}
	return s.visit(ctx, func() (err error) {
		if s.log, err = s.ensureLog(); err == nil {
			s.claimed, err = true, s.producer.claim(s.cluster)
		}
		return err
	})
}

func (s *session) Get(ctx context.Context, _ int, keys []states.Key) ([][]byte, error) {
	if err := s.visit(ctx, func() error { return s.load(ctx) }); err != nil {
		return nil, err
	}
	values := make([][]byte, len(keys))
	for i, key := range keys {
		values[i] = s.entries[key.String()]
	}
	return values, nil
}

func (s *session) Write(ctx context.Context, _ int, guards []states.Guard, puts []states.Put) error {
	return s.write(ctx, guards, puts, false)
}

func (s *session) Publish(ctx context.Context, guards []states.Guard, puts []states.Put) error {
	defer s.Discard()
	return s.write(ctx, guards, puts, true)
}

// write sends the log's record even if nothing is put: that is how it learns that it still may.
func (s *session) write(ctx context.Context, guards []states.Guard, puts []states.Put, publish bool) error {
	return s.visit(ctx, func() error {
		if !s.claimed {
			return errors.New("the log is written without a claim")
		}
		if s.entries == nil {
			if err := s.load(ctx); err != nil {
				return err
			}
		}
		for _, guard := range guards {
			if !bytes.Equal(s.entries[guard.Key.String()], guard.Value) {
				return states.ErrConflict
			}
		}
		next := maps.Clone(s.entries)
		next.apply(puts)
		s.record.Reset()
		s.record.Add(next.record(s.lane))
		if err := s.record.Cut(0); err != nil {
			return err
		}
		parcels := []parcel{{s.log, s.record.Batches()}}
		if publish {
			staged, err := s.parcels()
			if err != nil {
				return err
			}
			parcels = append(parcels, staged...)
		}
		if err := s.producer.transact(s.cluster, parcels); err != nil {
			return err
		}
		s.entries = next
		return nil
	})
}

// parcels closes all that is staged.
func (s *session) parcels() (parcels []parcel, err error) {
	for _, o := range s.outlets {
		more, err := o.parcels(s.cluster)
		if err != nil {
			return nil, err
		}
		parcels = append(parcels, more...)
	}
	for _, c := range s.conduits {
		if parcels, err = appendParcels(parcels, c.partitions, c.builders, c.codec); err != nil {
			return nil, err
		}
	}
	return parcels, nil
}

func (s *session) Discard() {
	for _, o := range s.outlets {
		o.discard()
	}
	for _, c := range s.conduits {
		for i := range c.builders {
			c.builders[i].Reset()
		}
	}
}

func (s *session) Close() {
	if s.producer.open {
		ctx, cancel := context.WithTimeout(context.Background(), abortWait)
		defer cancel()
		// Kafka refuses this if the session was fenced, so it cannot harm a successor.
		_ = s.cluster.Visit(ctx, func() error { return s.producer.end(s.cluster, false) })
	}
	s.claimed, s.producer.open = false, false
	s.cluster.Close()
}

// outlet gives the one that all of the session's sinks on a topic share.
func (s *session) outlet(topic string) *outlet {
	for _, o := range s.outlets {
		if o.topic == topic {
			return o
		}
	}
	s.outlets = append(s.outlets, &outlet{cfg: &s.output.cfg, topic: topic})
	return s.outlets[len(s.outlets)-1]
}
