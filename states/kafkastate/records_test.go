package kafkastate_test

import (
	"crypto/rand"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/states/kafkastate"
	"github.com/gotrident/go-trident/tuple"
)

func recordStories() []story {
	return []story{
		{"parts of a record", partsOfARecord},
		{"JSON", jsonValues},
		{"partitions", partitioning},
		{"codecs within the size limit", codecs},
		{"bad records", badRecords},
		{"missing topic", missingTopic},
	}
}

func partsOfARecord(t *testing.T, w *world) {
	type name string
	topic, o := w.topic(1), open(t, w.config(), "job")
	o.takeOver()
	sink := kafkastate.Topic(o.out, topic, tuple.Field[[]byte]("value"), kafkastate.Key(tuple.Field[name]("key")),
		kafkastate.Header("kind", text), kafkastate.Headers("headers"), kafkastate.Timestamp("at"))
	at, start := time.Now().Add(-time.Hour).Truncate(time.Millisecond), time.Now().Truncate(time.Millisecond)
	payload := []byte("\x00\xffv")
	_, err := o.stage(sink,
		column([][]byte{payload, nil, []byte("stale")}, 2),
		column([]name{"k", "", "stale"}, 2),
		column([]string{"é", "", "stale"}, 2),
		column([][]kafka.Header{{{Key: "a", Value: []byte("1")}, {Key: "a"}}, nil, {{Key: "stale"}}}, 2),
		column([]time.Time{at, at.Add(-time.Minute), at}, 2))
	must(t, err)
	clear(payload) // The sink has copied it.
	o.commit("1")

	type record struct {
		Key, Value []byte
		Headers    []kgo.RecordHeader
		At         time.Time
	}
	var got []record
	for _, r := range w.Committed(topic, 1) {
		if !r.Timestamp.Before(start) && !r.Timestamp.After(time.Now()) {
			r.Timestamp = start
		}
		got = append(got, record{r.Key, r.Value, append([]kgo.RecordHeader(nil), r.Headers...), r.Timestamp})
	}
	want := []record{
		{[]byte("k"), []byte("\x00\xffv"), []kgo.RecordHeader{{Key: "kind", Value: []byte("é")}, {Key: "a", Value: []byte("1")}, {Key: "a"}}, at},
		{[]byte{}, []byte{}, []kgo.RecordHeader{{Key: "kind", Value: []byte{}}}, at.Add(-time.Minute)},
		{nil, nil, nil, start},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("records (-want +got):\n%s", diff)
	}
}

func jsonValues(t *testing.T, w *world) {
	type alert struct {
		Card  string   `json:"card"`
		Score *float64 `json:"score"`
	}
	topic, o := w.topic(1), open(t, w.config(), "job")
	o.takeOver()
	bad, err := o.stage(kafkastate.JSON[alert](o.out, topic), column([]string{`<"a">`, "b", "c", "d"}), column([]float64{1.5, 0, math.NaN(), 2}, 1))
	wantError(t, err, ops.ErrBadRecord, "no JSON form", "NaN")
	same(t, "the bad row", 2, bad)
	o.commit("1")
	w.expect(topic, 1, `{"card":"<\"a\">","score":1.5}`, `{"card":"b","score":null}`)
}

func partitioning(t *testing.T, w *world) {
	const partitions = 7
	keyed, keyless, o := w.topic(partitions), w.topic(3), open(t, w.config(), "job")
	o.takeOver()
	keys := []string{""}
	for i := range 100 {
		keys = append(keys, fmt.Sprint(strings.Repeat("\xfe", i%5), i))
	}
	_, err := o.stage(kafkastate.Topic(o.out, keyed, text, kafkastate.Key(word)), column(keys), column(keys))
	must(t, err)
	for i := range 3 {
		o.stageText(keyless, "a", "b")
		o.commit(fmt.Sprint(i))
	}

	// This is franz-go's copy of Java's partitioner.
	java, want, got := kgo.StickyKeyPartitioner(nil).ForTopic(keyed), map[string]int{}, map[string]int{}
	for _, key := range keys {
		want[key] = java.Partition(&kgo.Record{Key: []byte(key)}, partitions)
	}
	for _, r := range w.Committed(keyed, partitions) {
		got[string(r.Key)] = int(r.Partition)
	}
	same(t, "each key's partition", want, got)
	spread := make([]string, 3)
	for _, r := range w.Committed(keyless, 3) {
		spread[r.Partition] += string(r.Value)
	}
	same(t, "records with no key", []string{"ab", "ab", "ab"}, spread)
}

func codecs(t *testing.T, w *world) {
	topic := w.topic(1, "max.message.bytes=2000")
	var want []string
	for codec := range kafka.Zstd + 1 {
		cfg := w.config()
		cfg.Compression = codec
		o := open(t, cfg, "job")
		o.takeOver()
		var texts []string
		for i := range 200 {
			texts = append(texts, fmt.Sprint(int(codec), " is the codec of the record with the number ", i))
		}
		// No codec shrinks this, and it fills a batch to the byte.
		noise := make([]byte, 2000-70)
		_, _ = rand.Read(noise)
		texts = append(texts, string(noise))
		o.stageText(topic, texts...)
		o.commit(codec.String())
		want = append(want, texts...)
	}
	records := w.Committed(topic, 1)
	same(t, "values in order", want, values(records))
	for codec := range kafka.Zstd + 1 {
		same(t, "the codec", uint8(codec), records[201*int(codec)].Attrs.CompressionType())
	}
}

func badRecords(t *testing.T, w *world) {
	topic := w.topic(1, "max.message.bytes=2000", "cleanup.policy=compact")
	o := open(t, w.config(), "job")
	o.takeOver()
	sink := kafkastate.Topic(o.out, topic, text, kafkastate.Key(word), kafkastate.Timestamp("at"))
	var want []string
	for i, c := range []struct {
		value    string
		nullKeys []int
		at       time.Time
		says     string
	}{
		{strings.Repeat("x", 1930), nil, time.Now(), "it takes 2001 bytes, and the limit is 2000"},
		{"v", []int{1}, time.Now(), "no key, and the topic is compacted"},
		{"v", nil, time.Time{}, "before 1970"},
	} {
		good := fmt.Sprint("good", i)
		bad, err := o.stage(sink, column([]string{good, c.value, "after"}), column([]string{good, "k", "l"}, c.nullKeys...),
			column([]time.Time{time.Now(), c.at, time.Now()}))
		wantError(t, err, ops.ErrBadRecord, topic, c.says)
		same(t, "the bad row", 1, bad)
		want = append(want, good)
	}
	o.commit("1")
	w.expect(topic, 1, want...)
}

func missingTopic(t *testing.T, w *world) {
	o := open(t, w.config(), "job")
	o.takeOver()
	bad, err := o.stage(kafkastate.Topic(o.out, "no-such-topic", text), column([]string{"a"}))
	wantError(t, err, nil, `topic "no-such-topic" does not exist`)
	same(t, "the bad row", -1, bad)
	o.takeOver()
	wantError(t, o.publish(t.Context(), "a batch with no output"), nil, `topic "no-such-topic" does not exist`)
}
