//go:build integration

package exec_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/trident"
)

// Each run ends in a crash after the committer's write, and the next has another batch size and only Redis to go by.
func TestBoltsCountKafkaExactlyThroughRestarts(t *testing.T) {
	const records, sentence = 3000, trident.Field[string]("sentence")
	broker := testenv.KafkaAddr(t)
	cfg := kafkaspout.Config{Brokers: []string{broker}, Topics: []string{testenv.Topic(t, broker, 3)}}
	values := make([]string, records)
	for i := range values {
		values[i] = fmt.Sprintf("w%d w%d", i%7, i%11)
	}
	testenv.Produce(t, broker, cfg.Topics[0], values...)
	rdb := redis.NewClient(&redis.Options{Addr: testenv.RedisAddr(t)})
	defer rdb.Close()

	for _, spout := range []spouts.Spout{kafkaspout.Transactional(cfg, sentence), kafkaspout.Opaque(cfg, sentence)} {
		kind := spout.Info().Kind
		t.Run(kind.String(), func(t *testing.T) {
			name, crash := testenv.Name(t), errors.New("crash")
			var txid, total, previous int64
			repeats := 0
			for run, done := 0, false; !done; run++ {
				ctx, stop := context.WithTimeout(t.Context(), time.Minute)
				calls := 0
				top := trident.NewTopology(name)
				words := top.NewStream("s", spout).Each(ops.Split(sentence, word))
				partial := top.NewBolt("partial", 3, ops.Batch(collect(tally)), words.FieldsGrouping(word))
				top.NewBolt("total", 1, ops.Committer(collect(func(task ops.Task, rows []Tally, _ func(none)) error {
					if task.TxID != txid {
						txid, previous = task.TxID, total
					} else if repeats++; kind == spouts.Transactional {
						return nil
					}
					total = previous
					for _, row := range rows {
						if !strings.HasPrefix(row.Word, "w") {
							t.Errorf("the word %q was not kept whole", row.Word)
						}
						total += row.N
					}
					calls++
					return map[int]error{3: crash}[calls]
				})), partial.GlobalGrouping())

				err := top.Run(ctx, quiet(redisstate.Store(rdb), trident.WithBatchSize(90+37*(run%4)), trident.WithRetries(0),
					trident.WithHooks(trident.Hooks{Committed: func(trident.Batch) {
						// The committer may be at the next batch only after this hook has returned.
						if done = total >= 2*records; done {
							stop()
						}
					}}))...)
				stop()
				if !done && !errors.Is(err, crash) {
					t.Fatalf("run %d ended at a count of %d with %v", run, total, err)
				}
			}
			if total != 2*records || repeats < 3 {
				t.Errorf("counted %d with %d repeated txids, want %d with several", total, repeats, 2*records)
			}
		})
	}
}
