//go:build integration

package compat

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bradfitz/gomemcache/memcache"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/gotrident/go-trident/internal/kafkatest"
)

var recordInto = flag.String("record", "", "write the fixtures that this directory under testdata lacks")

func TestRecord(t *testing.T) {
	if *recordInto == "" {
		t.Skip("-record is not given")
	}
	dir := filepath.Join("testdata", *recordInto)
	must(t, os.MkdirAll(dir, 0o755))
	for name, h := range histories {
		path := filepath.Join(dir, name+".txt")
		if _, err := os.Stat(path); err == nil {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := realWorld(t, h.last().on).record(h)
			must(t, os.WriteFile(path, []byte(f.String()), 0o644))
		})
	}
}

// quiet is how long a job is given to do all that it can.
const quiet = 5 * time.Second

func (w *world) record(h history) fixture {
	w.createTopic(w.topic("in"), partitions)
	w.createTopic(w.topic("out"), 1)
	cuts, stop := w.newCutter(), func() {}
	for part, d := range h.parts {
		stop()
		w.send(part)
		stop = w.start(d)
		w.await(d, part+1)
		time.Sleep(quiet)
	}
	if w.on == oneRedis {
		cuts.Store(&cut{texts: []string{"_trident:head:"}, lands: true})
	} else {
		cuts.Store(&cut{texts: []string{":log:shop:"}})
	}
	w.send(committedParts)
	time.Sleep(quiet)
	if h.move != nil {
		stop()
		if h.move.inGroup {
			cuts.Store(&cut{texts: []string{"_trident:layout:", `"seed"`}}) // the move's last write
		} else {
			cuts.Store(&cut{texts: []string{"_trident:undo:"}, lands: true}) // the first rows that it takes from a topic
		}
		stop = w.start(*h.move)
		time.Sleep(3 * quiet)
	}
	f := append(w.dumpRedis(), w.dumpMemcached()...)
	stop()
	host, err := os.Hostname()
	must(w.t, err)
	return append(f, w.dumpKafka()...).replaced(w.name, recordedName).replaced(`"member":"`+host, `"member":"host`)
}

func (w *world) dumpMemcached() (f fixture) {
	for server, addr := range w.memcached.Addrs {
		conn, err := new(net.Dialer).DialContext(w.t.Context(), "tcp", addr)
		must(w.t, err)
		_, err = io.WriteString(conn, "lru_crawler metadump hash\r\n")
		must(w.t, err)
		for lines := bufio.NewScanner(conn); lines.Scan() && lines.Text() != "END"; {
			escaped, _, _ := strings.Cut(strings.TrimPrefix(lines.Text(), "key="), " ")
			key, err := url.PathUnescape(escaped)
			must(w.t, err)
			w.onMemcached(server, func(client *memcache.Client) error {
				item, err := client.Get(key)
				if err == nil {
					f = append(f, []string{"item", strconv.Itoa(server), key, string(item.Value), fmt.Sprint(item.Flags)})
				}
				return err
			})
		}
		must(w.t, conn.Close())
	}
	slices.SortFunc(f, slices.Compare)
	return f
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
