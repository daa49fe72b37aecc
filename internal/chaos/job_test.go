//go:build integration

package chaos

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

const (
	sentence trident.Field[string] = "sentence"
	word     trident.Field[string] = "word"
	count    trident.Field[int64]  = "count"
)

// A job counts the words of a topic in this process, on any store.
type job struct {
	t                   *testing.T
	name, broker, topic string
	kind                states.Kind
	options             []states.Option
	want                map[string]int64
}

func newJob(t *testing.T, kind states.Kind, options ...states.Option) *job {
	broker := testenv.KafkaAddr(t)
	return &job{t, testenv.Name(t), broker, testenv.Topic(t, broker, 2), kind, options, map[string]int64{}}
}

func (j *job) state(store states.Store) states.Map {
	return states.NewMap(store, j.kind, j.name, j.options...)
}

func (j *job) produce(sentences ...string) {
	j.t.Helper()
	testenv.Produce(j.t, j.broker, j.topic, sentences...)
	for _, sentence := range sentences {
		for _, word := range strings.Fields(sentence) {
			j.want[word]++
		}
	}
}

// numbered is a sentence of the words from one number to before another.
func numbered(from, to int) string {
	var sentence []byte
	for i := from; i < to; i++ {
		sentence = fmt.Appendf(sentence, "w%d ", i)
	}
	return string(sentence)
}

// A run is one call of Run.
type run struct {
	cancel func()
	ended  chan struct{}
	err    error
}

func (j *job) start(store states.Store, hooks trident.Hooks) *run {
	spout := kafkaspout.Opaque[string]
	if j.kind == states.Transactional {
		spout = kafkaspout.Transactional[string]
	}
	top := trident.NewTopology(j.name)
	top.NewStream("sentences", spout(kafkaspout.Config{Brokers: []string{j.broker}, Topics: []string{j.topic}}, sentence)).
		Each(ops.Split(sentence, word)).
		GroupBy(word).
		PersistAggregate(j.state(store), ops.Count(count))

	ctx, cancel := context.WithCancel(j.t.Context())
	r := &run{cancel: cancel, ended: make(chan struct{})}
	j.t.Cleanup(func() { <-r.ended })
	go func() {
		defer close(r.ended)
		r.err = top.Run(ctx, trident.WithHooks(hooks), trident.WithRetries(2), trident.WithLogger(slog.New(slog.NewTextHandler(j.t.Output(), nil))))
	}()
	return r
}

func (j *job) stop(r *run) {
	j.t.Helper()
	r.cancel()
	if err := j.wait(r); err != nil {
		j.t.Fatal(err)
	}
}

// wait returns what Run has.
func (j *job) wait(r *run) error {
	j.t.Helper()
	testenv.Await(j.t, "the job to end", func(ctx context.Context) error {
		select {
		case <-r.ended:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return r.err
}

func (j *job) counts(ctx context.Context, store states.Store, words ...string) (map[string]int64, error) {
	reader, err := trident.NewReader[string, int64](j.state(store))
	if err != nil {
		return nil, err
	}
	entries, err := reader.GetAll(ctx, words...)
	counts := map[string]int64{}
	for _, entry := range entries {
		counts[entry.Key] = entry.Value
	}
	return counts, err
}

// awaitCounts returns the counts once none is too low.
func (j *job) awaitCounts(r *run, store states.Store) (counts map[string]int64) {
	j.t.Helper()
	testenv.Await(j.t, "the counts", func(ctx context.Context) (err error) {
		select {
		case <-r.ended:
			j.t.Fatalf("the job has ended with %v", r.err)
		default:
		}
		if counts, err = j.counts(ctx, store, slices.Collect(maps.Keys(j.want))...); err != nil {
			return err
		}
		for word, want := range j.want {
			if counts[word] < want {
				return fmt.Errorf("%q is at %d of %d", word, counts[word], want)
			}
		}
		return nil
	})
	return counts
}
