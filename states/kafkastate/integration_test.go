//go:build integration

package kafkastate_test

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	franzplain "github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/gotrident/go-trident/internal/kafkatest"
	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/kafkastate"
)

func sharedWorld(t *testing.T) *world { return newWorld(t, testenv.KafkaAddr(t), testenv.RedisAddr(t)) }

func TestStories(t *testing.T) {
	t.Parallel()
	runStories(t, sharedWorld)
}

// kcat is built on librdkafka, which shares no code with kafka-go or franz-go.
func TestKcatReadsCommitted(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	topic := w.topic(1)
	var want []string
	for codec := range kafka.Zstd + 1 {
		cfg, proxy := w.proxied()
		cfg.Compression = codec
		o := open(t, cfg, "job")
		o.takeOver()
		o.stageText(topic, "aborted")
		proxy.CutAfter(request(kmsg.Produce))
		wantError(t, o.publish(t.Context(), "aborted"), states.ErrUnavailable)
		o.takeOver()
		value := strings.Repeat(codec.String(), 50)
		o.stageText(topic, value, value)
		o.commit(codec.String())
		want = append(want, value, value)
	}
	w.Committed(topic, 1) // waits for the markers
	got, err := exec.CommandContext(t.Context(), "kcat", "-C", "-b", w.addr, "-t", topic, "-e", "-q",
		"-X", "isolation.level=read_committed", "-X", "check.crcs=true").Output()
	must(t, err)
	same(t, "kcat's output", append(want, kafkatest.LastKey), strings.Fields(string(got)))
}

// The output takes several requests, each with batches for some of the partitions.
func TestLargeOutput(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	topic, o := w.topic(12), open(t, w.config(), "job")
	o.takeOver()
	texts := make([]string, 2000)
	for i := range texts {
		texts[i] = fmt.Sprintf("%10000d", i)
	}
	o.stageText(topic, texts...)
	o.commit("1")
	w.expect(topic, 12, texts...)
}

func TestTimestampLimits(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	topic, o := w.topic(1, "message.timestamp.before.max.ms=60000"), open(t, w.config(), "job")
	o.takeOver()
	sink := kafkastate.Topic(o.out, topic, text, kafkastate.Timestamp("at"))
	// An hour ahead is Kafka's default limit.
	for off, says := range map[time.Duration]string{-2 * time.Minute: "before.max.ms=60000", 2 * time.Hour: "after.max.ms=3600000"} {
		_, err := o.stage(sink, column([]string{"within", "beyond"}), column([]time.Time{time.Now().Add(off / 4), time.Now().Add(off)}))
		wantError(t, err, ops.ErrBadRecord, says)
	}
	o.commit("1")
	w.expect(topic, 1, "within", "within")
}

func TestCompactedLog(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.CreateTopic(w.log, 2, "cleanup.policy=compact", "segment.ms=50", "min.cleanable.dirty.ratio=0", "delete.retention.ms=0")
	cfg, proxy := w.proxied()
	dormant, busy := open(t, cfg, "dormant"), open(t, w.config(), "busy")
	dormant.takeOver()
	dormant.commit("replaced")
	dormant.commit("latest")
	proxy.CutAfter(request(kmsg.Produce))
	wantError(t, dormant.publish(t.Context(), "aborted"), states.ErrUnavailable)
	dormant.Close()

	busy.takeOver()
	n := 0
	w.Await("compaction", func(context.Context) error {
		n++
		busy.commit(fmt.Sprint(n))
		same(t, "the dormant log", "latest", open(t, w.config(), "dormant").read())
		left := slices.DeleteFunc(w.Uncommitted(w.log, 1), func(r *kgo.Record) bool { return string(r.Key) != "dormant" })
		if len(left) > 1 {
			return fmt.Errorf("%d records are left", len(left))
		}
		return nil
	})
	same(t, "the dormant log", "latest", dormant.takeOver())
	same(t, "the busy log", fmt.Sprint(n), busy.takeOver())
}

// The broker wants a password, heeds access rules, and is quick to time a transaction out and to forget its id.
func TestPrivateBroker(t *testing.T) {
	t.Parallel()
	k := testenv.StartKafka(t, testenv.KafkaOptions{SASL: true, Config: []string{
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		"allow.everyone.if.no.acl.found=true", "super.users=User:ANONYMOUS",
		"transaction.abort.timed.out.transaction.cleanup.interval.ms=100",
		"transactional.id.expiration.ms=2000", "transaction.remove.expired.transaction.cleanup.interval.ms=200",
	}})
	tell := func(t *testing.T, s story) {
		client := kafkatest.Connect(t, k.Addrs(), kgo.SASL(franzplain.Auth{User: k.User, Pass: k.Password}.AsMechanism()))
		s.tell(t, &world{client, t, k.Addrs()[0], testenv.RedisAddr(t), plain.Mechanism{Username: k.User, Password: k.Password}, testenv.Name(t)})
	}
	for _, s := range []story{
		{"wrong settings", wrongSettings},
		{"access rules", accessRules},
		{"timeout", transactionTimeout},
		{"forgotten id", forgottenID},
		{"restart", func(t *testing.T, w *world) { brokerRestart(t, w, k.Brokers[0]) }},
	} {
		t.Run(s.name, func(t *testing.T) { tell(t, s) })
	}
}

func wrongSettings(t *testing.T, w *world) {
	cfg := w.config()
	cfg.Transport.SASL = plain.Mechanism{Username: "trident", Password: "wrong"}
	wantError(t, open(t, cfg, "job").Claim(t.Context()), nil, "user name and password")
	open(t, w.config(), "job").takeOver()
	cfg = w.config()
	cfg.TransactionTimeout = time.Hour
	wantError(t, open(t, cfg, "job").Claim(t.Context()), nil, "transaction.max.timeout.ms")
}

func accessRules(t *testing.T, w *world) {
	user := w.login.(plain.Mechanism).Username
	// A rule takes a moment to apply.
	refused := func(try func() error, texts ...string) {
		t.Helper()
		var err error
		w.Await("a refusal", func(context.Context) error {
			if err = try(); err == nil {
				return errors.New("it was allowed")
			}
			return nil
		})
		wantError(t, err, nil, texts...)
	}
	publish := func(cfg kafkastate.Config, topic, value string) func() error {
		return func() error {
			o := open(t, cfg, "job")
			defer o.Close()
			o.takeOver()
			if _, err := o.stage(kafkastate.Topic(o.out, topic, text), column([]string{value})); err != nil {
				return err
			}
			return o.publish(t.Context(), "1")
		}
	}
	for name, c := range map[string]struct {
		user string
		may  kmsg.ACLOperation
	}{"hidden": {"another", kmsg.ACLOperationWrite}, "read-only": {user, kmsg.ACLOperationRead}} {
		w.CreateTopic(name, 1)
		w.Allow(c.user, name, c.may)
		refused(publish(w.config(), name, "a"), fmt.Sprintf("topic %q", name), "allow this user to write to it")
	}

	// A user who may only write cannot see the topic's limit.
	w.CreateTopic("write-only", 1, "max.message.bytes=2000")
	w.Allow(user, "write-only", kmsg.ACLOperationWrite)
	refused(func() error {
		if err := publish(w.config(), "write-only", strings.Repeat("x", 3000))(); !errors.Is(err, ops.ErrBadRecord) {
			return err
		}
		return nil
	}, `topic "write-only"`, "MaxRecordBytes")
	cfg := w.config()
	cfg.MaxRecordBytes = 2000
	wantError(t, publish(cfg, "write-only", strings.Repeat("x", 3000))(), ops.ErrBadRecord, "3070 bytes")
	must(t, publish(cfg, "write-only", "small")())

	w.AllowOn(kmsg.ACLResourceTypeTransactionalId, "another", w.log+":theirs", kmsg.ACLOperationWrite)
	refused(func() error { return open(t, w.config(), "theirs").Claim(t.Context()) }, fmt.Sprintf("write to the transactional id %q", w.log+":theirs"))

	// The rights that the manual lists are enough, for a recovery too.
	cfg.LogTopic = "least"
	w.AllowOn(kmsg.ACLResourceTypeTransactionalId, user, "least:job", kmsg.ACLOperationWrite)
	w.Allow(user, "least", kmsg.ACLOperationCreate)
	w.Allow(user, "least", kmsg.ACLOperationWrite)
	o := open(t, cfg, "job")
	refused(func() error {
		if err := o.Claim(t.Context()); err != nil {
			return nil
		}
		_, err := o.Get(t.Context(), 0, nil)
		return err
	}, `topic "least"`, "allow this user to read and write it")
	w.Allow(user, "least", kmsg.ACLOperationRead)
	w.Await("the right to read", func(ctx context.Context) error { _, err := o.Get(ctx, 0, nil); return err })
	o.takeOver()
	o.stageText("write-only", "small")
	o.commit("1")
	same(t, "the log", "1", o.takeOver())
}

func transactionTimeout(t *testing.T, w *world) {
	j := newTally(w)
	cfg, proxy := w.proxied()
	cfg.TransactionTimeout = time.Second
	r := start(t, j.topology(kafkastate.New(cfg), j.state()))
	for _, at := range []kmsg.Key{kmsg.Produce, kmsg.EndTxn} {
		before := r.failures.Load()
		gate := proxy.HoldAt(carrying(j.out, at))
		j.feed()
		r.await(t, gate.Reached())
		w.AwaitTransaction(w.log+":"+j.name+":0", "CompleteAbort")
		gate.Open()
		j.awaitCounts(r, j.state())
		if r.failures.Load() == before {
			t.Errorf("a timeout before %s did not fail the batch", at.Name())
		}
	}
	must(t, r.stop())
	j.expectOutput()
}

func forgottenID(t *testing.T, w *world) {
	j := newTally(w)
	r := start(t, j.topology(kafkastate.New(w.config()), j.state()))
	j.feed()
	j.awaitCounts(r, j.state())
	w.AwaitTransaction(w.log+":"+j.name+":0", "")
	j.feed()
	j.awaitCounts(r, j.state())
	must(t, r.stop())
	j.expectOutput()
}

func brokerRestart(t *testing.T, w *world, broker *testenv.Server) {
	j := newTally(w)
	cfg, proxy := w.proxied()
	r := start(t, j.topology(kafkastate.New(cfg), j.state()))
	j.feed()
	j.awaitCounts(r, j.state())
	gate := proxy.HoldAt(carrying(j.out, kmsg.EndTxn))
	j.feed()
	r.await(t, gate.Reached())
	broker.Kill()
	gate.Open()
	broker.Start()
	j.feed()
	j.awaitCounts(r, j.state())
	must(t, r.stop())
	j.expectOutput()
}
