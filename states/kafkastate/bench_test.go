//go:build integration

package kafkastate_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/gotrident/go-trident/internal/kafkatest"
	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/kafkastate"
	"github.com/gotrident/go-trident/tuple"
)

func claimed(b *testing.B, log string) (*kafkastate.Output, states.Session) {
	out := kafkastate.New(kafkastate.Config{Brokers: []string{testenv.KafkaAddr(b)}, LogTopic: log})
	session := out.Open("job")
	b.Cleanup(session.Close)
	must(b, session.Claim(b.Context()))
	return out, session
}

// Each operation stages and commits one batch of 100-byte values with keys, to 8 partitions.
func BenchmarkPublish(b *testing.B) {
	addr := testenv.KafkaAddr(b)
	for _, rows := range []int{1, 100_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			out, session := claimed(b, testenv.Topic(b, addr, 1, "cleanup.policy=compact"))
			keys, texts := make([]string, rows), make([]string, rows)
			for i := range keys {
				keys[i], texts[i] = fmt.Sprint("customer-", i), strings.Repeat("x", 100)
			}
			stage := kafkastate.Topic(out, testenv.Topic(b, addr, 8), text, kafkastate.Key(word)).New(session)
			in := []*tuple.Column{column(texts), column(keys)}
			b.ReportAllocs()
			for b.Loop() {
				_, err := stage(b.Context(), rows, in)
				must(b, err)
				must(b, session.Publish(b.Context(), []states.Guard{{Key: logKey}}, nil))
			}
		})
	}
}

// crowdedLog holds 32 MB of other jobs' records that compaction has yet to reach.
func crowdedLog(b *testing.B, addr string) string {
	log := testenv.Topic(b, addr, 1, "cleanup.policy=compact")
	records := make([]*kgo.Record, 32_000)
	for i := range records {
		records[i] = &kgo.Record{Topic: log, Key: []byte("other"), Value: make([]byte, 1000)}
	}
	kafkatest.Connect(b, []string{addr}, kgo.ProducerBatchMaxBytes(8<<10), kgo.ProducerBatchCompression(kgo.NoCompression())).Send(records...)
	return log
}

func BenchmarkReadLog(b *testing.B) {
	addr := testenv.KafkaAddr(b)
	log := crowdedLog(b, addr)
	_, session := claimed(b, log)
	read := func(b *testing.B) {
		for b.Loop() {
			fresh := kafkastate.New(kafkastate.Config{Brokers: []string{addr}, LogTopic: log}).Open("job")
			_, err := fresh.Get(b.Context(), 0, nil)
			must(b, err)
			fresh.Close()
		}
	}
	b.Run("new job", read)
	must(b, session.Write(b.Context(), 0, []states.Guard{{Key: logKey}}, nil))
	b.Run("recent job", read)
}

// Each operation is a process that takes over lanes at once, as a ledger does, while another lane's transaction is open.
// One of its lanes is new, so all of the log topic is read.
func BenchmarkTakeOver(b *testing.B) {
	addr := testenv.KafkaAddr(b)
	log := crowdedLog(b, addr)
	dead := kafkatest.Connect(b, []string{addr}, kgo.TransactionalID(log+"-dead"), kgo.TransactionTimeout(10*time.Minute))
	dead.Begin()
	dead.Write(log, 0, "dead=")
	defer dead.End(kgo.TryAbort)
	for _, lanes := range []int{8, 200} {
		b.Run(fmt.Sprint(lanes), func(b *testing.B) {
			for b.Loop() {
				out := kafkastate.New(kafkastate.Config{Brokers: []string{addr}, LogTopic: log})
				var taking errgroup.Group
				var sessions []states.Session
				for lane := range lanes {
					name := fmt.Sprint("lane ", lane)
					if lane == 0 {
						name = testenv.Name(b)
					}
					s := out.Open(name)
					sessions = append(sessions, s)
					taking.Go(func() error {
						_, before := s.Get(b.Context(), 0, nil)
						claim := s.Claim(b.Context())
						_, after := s.Get(b.Context(), 0, nil)
						return errors.Join(before, claim, after, s.Write(b.Context(), 0, []states.Guard{{Key: logKey}}, nil))
					})
				}
				must(b, taking.Wait())
				for _, s := range sessions {
					s.Close()
				}
			}
		})
	}
}
