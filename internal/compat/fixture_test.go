package compat

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bradfitz/gomemcache/memcache"
	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A fixture is lines of a word and Go strings:
//
//	string DB KEY VALUE
//	field DB KEY FIELD VALUE
//	item SERVER KEY VALUE FLAGS                  in Memcached
//	topic NAME ID END...                         with the end offset of each partition
//	record TOPIC PARTITION OFFSET KEY VALUE [HEADER VALUE]...
//
// It has the committed records of all topics but the input, and of the log topic only each key's last.
type fixture [][]string

func (f fixture) String() string {
	var text strings.Builder
	for _, line := range f {
		text.WriteString(line[0])
		for _, word := range line[1:] {
			fmt.Fprintf(&text, " %#q", word)
		}
		text.WriteString("\n")
	}
	return text.String()
}

func load(t *testing.T, path string) (f fixture) {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	for line := range strings.Lines(string(text)) {
		kind, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		words := []string{kind}
		for rest != "" {
			quoted, err := strconv.QuotedPrefix(rest)
			must(t, err)
			word, _ := strconv.Unquote(quoted)
			words, rest = append(words, word), strings.TrimPrefix(rest[len(quoted):], " ")
		}
		f = append(f, words)
	}
	return f
}

// edited applies a change to every word of a copy.
func (f fixture) edited(change func(string) string) (edited fixture) {
	for _, line := range f {
		line = slices.Clone(line)
		for i := range line {
			line[i] = change(line[i])
		}
		edited = append(edited, line)
	}
	return edited
}

func (f fixture) replaced(old, by string) fixture {
	return f.edited(func(word string) string { return strings.ReplaceAll(word, old, by) })
}

func (f fixture) lines(kind string) fixture {
	return slices.DeleteFunc(slices.Clone(f), func(line []string) bool { return line[0] != kind })
}

func (w *world) dumpRedis() (f fixture) {
	var mu sync.Mutex
	for db, client := range w.dbs {
		dump := func(ctx context.Context, node *redis.Client) error {
			mu.Lock()
			defer mu.Unlock()
			keys, err := node.Keys(ctx, "*").Result()
			for _, key := range keys {
				if node.Type(ctx, key).Val() != "hash" {
					f = append(f, []string{"string", strconv.Itoa(db), key, node.Get(ctx, key).Val()})
					continue
				}
				for field, value := range node.HGetAll(ctx, key).Val() {
					f = append(f, []string{"field", strconv.Itoa(db), key, field, value})
				}
			}
			return err
		}
		switch client := client.(type) {
		case *redis.Client:
			must(w.t, dump(w.t.Context(), client))
		case *redis.ClusterClient:
			must(w.t, client.ForEachMaster(w.t.Context(), dump))
		}
	}
	slices.SortFunc(f, slices.Compare)
	return f
}

// onMemcached lends f a plain client of one server.
func (w *world) onMemcached(server int, f func(*memcache.Client) error) {
	client := memcache.New(w.memcached.Addrs[server])
	defer client.Close()
	client.Timeout = time.Minute
	must(w.t, f(client))
}

func topicID(id [16]byte) string { return base64.RawURLEncoding.EncodeToString(id[:]) }

func (w *world) number(word string) int {
	n, err := strconv.Atoi(word)
	must(w.t, err)
	return n
}

// filler is a message with no rows, of a layout that no job has. It takes the offsets that markers had.
var filler = append([]byte{1}, make([]byte, 25)...)

// checksum finds that of a position in a topic between lanes.
var checksum = regexp.MustCompile(`(\.to-[\w-]+/\d+":\{[^}]*),"crc":\d+`)

// restore puts a fixture into the servers, with the input that its job had. Only what a broker chooses is changed: the
// ids of topics, and the checksums of transactional batches, which cover a producer's id.
func (w *world) restore(f fixture) {
	f = f.replaced(recordedName, w.name).edited(func(word string) string { return checksum.ReplaceAllString(word, "$1") })
	ids := map[string]string{}
	for _, line := range f.lines("topic") {
		w.createTopic(line[1], len(line[3:]))
		ids[line[1]] = line[2]
	}
	for _, topic := range w.topics() {
		f = f.replaced(ids[*topic.Topic], topicID(topic.TopicID))
	}
	for part := range committedParts + 1 {
		w.send(part)
	}

	var records []*kgo.Record
	next := map[[2]string]int{}
	fill := func(topic, partition, offset string) {
		for place := [2]string{topic, partition}; strings.HasPrefix(topic, w.topic("to-")) && next[place] < w.number(offset); next[place]++ {
			records = append(records, &kgo.Record{Topic: topic, Partition: int32(w.number(partition)), Value: filler})
		}
	}
	for _, line := range f.lines("record") {
		fill(line[1], line[2], line[3])
		r := &kgo.Record{Topic: line[1], Partition: int32(w.number(line[2])), Value: []byte(line[5])}
		if line[4] != "" {
			r.Key = []byte(line[4])
		}
		for header := range slices.Chunk(line[6:], 2) {
			r.Headers = append(r.Headers, kgo.RecordHeader{Key: header[0], Value: []byte(header[1])})
		}
		records = append(records, r)
		next[[2]string{line[1], line[2]}]++
	}
	for _, line := range f.lines("topic") {
		for partition, end := range line[3:] {
			fill(line[1], strconv.Itoa(partition), end)
		}
	}
	w.Send(records...)

	for _, line := range f.lines("string") {
		must(w.t, w.dbs[w.number(line[1])].Set(w.t.Context(), line[2], line[3], 0).Err())
	}
	for _, line := range f.lines("field") {
		must(w.t, w.dbs[w.number(line[1])].HSet(w.t.Context(), line[2], line[3], line[4]).Err())
	}
	for _, line := range f.lines("item") {
		item := &memcache.Item{Key: line[2], Value: []byte(line[3]), Flags: uint32(w.number(line[4]))}
		w.onMemcached(w.number(line[1]), func(client *memcache.Client) error { return client.Set(item) })
	}
}
