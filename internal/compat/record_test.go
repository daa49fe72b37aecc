//go:build integration

package compat

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/gotrident/go-trident/internal/kafkatest"
)

var recordInto = flag.String("record", "", "write new fixtures into this directory under testdata, which must not exist")

func TestRecord(t *testing.T) {
	if *recordInto == "" {
		t.Skip("-record is not given")
	}
	dir := filepath.Join("testdata", *recordInto)
	must(t, os.Mkdir(dir, 0o755))
	for name, history := range histories {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := realWorld(t).record(history)
			must(t, os.WriteFile(filepath.Join(dir, name+".txt"), []byte(f.String()), 0o644))
		})
	}
}

// quiet is how long a job is given to do all that it can.
const quiet = 5 * time.Second

func (w *world) record(history [committedParts]design) fixture {
	w.createTopic(w.topic("in"), partitions)
	w.createTopic(w.topic("out"), 1)
	cut, stop := new(cutter), func() {}
	w.dbs[far].AddHook(cut)
	for part, d := range history {
		stop()
		w.send(part)
		stop = w.start(d)
		w.await(d, part+1)
		time.Sleep(quiet)
	}
	cut.armed.Store(true)
	w.send(committedParts)
	time.Sleep(quiet)
	f := w.dumpRedis()
	stop()
	host, err := os.Hostname()
	must(w.t, err)
	return append(f, w.dumpKafka()...).replaced(w.name, recordedName).replaced(`"member":"`+host, `"member":"host`)
}

// A cutter lets each lane's next write to a store take effect, and keeps the reply from it until the job is stopped.
type cutter struct{ armed atomic.Bool }

func (*cutter) DialHook(next redis.DialHook) redis.DialHook          { return next }
func (*cutter) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func (c *cutter) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		err := next(ctx, cmds)
		writesValues := func(cmd redis.Cmder) bool {
			return strings.Contains(cmd.Name(), "set") && strings.Contains(cmd.String(), "_trident:head:")
		}
		if err != nil || !c.armed.Load() || !slices.ContainsFunc(cmds, writesValues) {
			return err
		}
		<-ctx.Done()
		return errors.New("the reply is lost")
	}
}

func (w *world) dumpKafka() (f fixture) {
	topics := w.topics()
	slices.SortFunc(topics, func(a, b kmsg.MetadataResponseTopic) int { return strings.Compare(*a.Topic, *b.Topic) })
	for _, topic := range topics {
		name := *topic.Topic
		line := []string{"topic", name, topicID(topic.TopicID)}
		for partition := range topic.Partitions {
			end := &kgo.Record{Topic: name, Partition: int32(partition), Key: []byte(kafkatest.LastKey)}
			w.Send(end)
			line = append(line, fmt.Sprint(end.Offset))
		}
		if f = append(f, line); name == w.topic("in") {
			continue
		}
		records := w.Committed(name, len(topic.Partitions))
		for i, r := range records {
			if r.Key != nil && slices.ContainsFunc(records[i+1:], func(later *kgo.Record) bool { return string(later.Key) == string(r.Key) }) {
				continue
			}
			line := []string{"record", name, strconv.Itoa(int(r.Partition)), fmt.Sprint(r.Offset), string(r.Key), string(r.Value)}
			for _, header := range r.Headers {
				line = append(line, header.Key, string(header.Value))
			}
			f = append(f, line)
		}
	}
	return f
}
