package compat

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gotrident/go-trident/trident"
)

// A history is how a job ran for each committed part. It was stopped as it ran last, in the middle of a batch. If it has a
// move, it was then started so, and stopped in the middle of that.
type history struct {
	parts [committedParts]design
	move  *design
}

func throughout(d design) history { return history{parts: [committedParts]design{d, d}} }

// histories are by the name of their fixture.
var histories = map[string]history{
	"alone":      throughout(design{transactional: true, sketches: true}),
	"publishing": throughout(design{publishes: true}),
	"group":      {parts: [committedParts]design{{publishes: true}, {publishes: true, inGroup: true}}},
	"returned":   {parts: [committedParts]design{{inGroup: true}, {}}},
	"cluster":    throughout(design{on: redisCluster}),
	"memcached":  throughout(design{on: memcachedPair}),
	"joining":    {move: &design{inGroup: true}},
	"leaving":    {[committedParts]design{{publishes: true}, {publishes: true, inGroup: true}}, &design{publishes: true}},
}

func historyOf(path string) history {
	return histories[strings.TrimSuffix(filepath.Base(path), ".txt")]
}

// last is the design that the job was last started with.
func (h history) last() design {
	if h.move != nil {
		return *h.move
	}
	return h.parts[committedParts-1]
}

func fixtures(t *testing.T) []string {
	paths, err := filepath.Glob("testdata/*/*.txt")
	if err != nil || len(paths) < len(histories) {
		t.Fatalf("the fixtures are %q: %v", paths, err)
	}
	return paths
}

// laneRecord finds the hash tag, the sort and the rest of a record's key.
var laneRecord = regexp.MustCompile(`^_trident:(\{\w+\}:)?(head|mark|undo):(.*)`)

// halfWritten lists the states for which a lane's undo list is ahead of its mark.
func (f fixture) halfWritten(among []string) (states []string) {
	type place struct{ store, shard, sort, name string }
	values := map[place]string{}
	for _, line := range append(f.lines("string"), f.lines("item")...) {
		key := laneRecord.FindStringSubmatch(line[2])
		if key == nil {
			continue
		}
		at := place{line[1], key[1], key[2], key[3]}
		if line[0] == "item" {
			at.store, at.shard = "", line[1]
		}
		if at.sort == "mark" {
			at.shard = "" // A store has one.
		}
		values[at] = line[3]
	}
	for at, value := range values {
		var head struct{ Undo struct{ TxID int64 } }
		var mark struct{ TxID int64 }
		if at.sort != "head" || json.Unmarshal([]byte(value), &head) != nil || json.Unmarshal([]byte(values[place{at.store, "", "mark", at.name}]), &mark) != nil {
			continue
		}
		for _, state := range among {
			if head.Undo.TxID > mark.TxID && strings.Contains(values[place{at.store, at.shard, "undo", at.name + ":0"}], string(rune(len(state)))+state) {
				states = append(states, state)
			}
		}
	}
	slices.Sort(states)
	return slices.Compact(states)
}

func TestEveryFixtureIsHalfWay(t *testing.T) {
	for _, path := range fixtures(t) {
		h, f := historyOf(path), load(t, path)
		want := []string{"counts", "letters", "minutes", "minutes.index", "seen", "seen.index", "sessions", "sessions.index", "total", "hashed"}
		if h.last().on == oneRedis {
			want[len(want)-1] = "{hash}hash"
		}
		if h.last().transactional {
			want = append(want, "paid")
		}
		slices.Sort(want)
		got := f.halfWritten(want)
		if h.move != nil {
			if text := f.String(); !strings.Contains(text, `"moving":true`) || !strings.Contains(text, `"closed":true,"txid"`) {
				t.Errorf("%s has no move under way that has closed a log", path)
			}
			if h.move.inGroup {
				want = nil // The move has undone the batch, and seeded the group's lanes.
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("the states that %s has half written (-want +got):\n%s", path, diff)
		}
	}
}

func TestAJobGoesOnFromEveryFixture(t *testing.T) { goOnFromEach(t, fakeWorld, oneRedis, redisCluster) }

func goOnFromEach(t *testing.T, open func(*testing.T, servers) *world, has ...servers) {
	t.Parallel()
	for _, path := range fixtures(t) {
		h := historyOf(path)
		d := h.last()
		if !slices.Contains(has, d.on) {
			continue
		}
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			w := open(t, d.on)
			w.restore(load(t, path))
			before := w.layout()
			w.goOn(d)
			switch after := w.layout(); {
			case strings.Contains(after, `"moving"`):
				t.Errorf("the move has not ended: %s", after)
			case h.move == nil && after != before:
				t.Errorf("the job has moved, so its copies could not be upgraded one by one:\nfrom %s\nto   %s", before, after)
			}
		})
		if d.inGroup {
			t.Run(path+" alone", func(t *testing.T) {
				t.Parallel()
				w := open(t, d.on)
				w.restore(load(t, path))
				w.goOn(design{publishes: d.publishes})
			})
		}
	}
}

func (w *world) goOn(d design) {
	// A non-transactional state shows all that was written, and a window may have expired in the batch that did not commit.
	unsure := cmpopts.IgnoreMapEntries(func(key string, _ int64) bool {
		return strings.HasPrefix(key, "largest ") || strings.HasPrefix(key, "minutes ")
	})
	must(w.t, w.holds(w.t.Context(), d, committedParts, unsure))

	// The batches are smaller than the one that was cut off, so an opaque replay cannot make up for a missing undo.
	stop := w.start(d, trident.WithBatchSize(7))
	w.await(d, committedParts+1)
	w.send(allParts - 1)
	w.await(d, allParts)
	stop()
	must(w.t, w.holds(w.t.Context(), d, allParts))

	if d.publishes {
		var got []string
		for _, record := range w.Committed(w.topic("out"), 1) {
			got = append(got, string(record.Value))
		}
		slices.Sort(got)
		if _, want := tally(d, allParts); !slices.Equal(want, got) {
			w.t.Errorf("the published rows (-want +got):\n%s", cmp.Diff(want, got))
		}
	}
}

func TestANewerFormatIsRefusedByName(t *testing.T) { refuseNewer(t, fakeWorld) }

func refuseNewer(t *testing.T, open func(*testing.T, servers) *world) {
	t.Parallel()
	// A newer record may differ in all else.
	const newer, ofRecord = `{"format":2,"job":[],"id":[],"txid":"x"}`, " has the stored format 2"
	for _, c := range []struct {
		fixture string
		// The value of each line that has a word with this start is changed.
		where, value, want string
	}{
		{"alone", "_trident:job:", newer, `"_trident:job:shop"` + ofRecord},
		{"alone", "_trident:log:", newer, `"_trident:log:shop:0"` + ofRecord},
		{"alone", "_trident:state:total", newer, `"_trident:state:total"` + ofRecord},
		{"returned", "_trident:layout:", newer, `"_trident:layout:shop"` + ofRecord},
		{"group", "_trident:layout:", newer, `"_trident:layout:shop"` + ofRecord},
		{"publishing", "shop:0", "go-trident log 2", `"go-trident log 2"`},
		{"group", recordedName + ".to-counts", "\x02", "has the format 2"},
	} {
		t.Run(c.fixture+" "+c.where, func(t *testing.T) {
			t.Parallel()
			w, path := open(t, oneRedis), "testdata/1/"+c.fixture+".txt"
			f := load(t, path)
			for _, line := range f {
				value, holds := map[string]int{"string": 3, "record": 5}[line[0]]
				if holds && slices.ContainsFunc(line[:value], func(word string) bool { return strings.HasPrefix(word, c.where) }) {
					line[value] = c.value
				}
			}
			w.restore(f)
			before := w.dumpRedis()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			err := w.run(ctx, historyOf(path).last())
			if !errors.Is(err, trident.ErrIncompatible) || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "upgrade") {
				t.Errorf("got the error %v, want an ErrIncompatible that says %s and asks for an upgrade", err, c.want)
			}
			// A message is met only once its lane runs.
			if diff := cmp.Diff(before, w.dumpRedis()); diff != "" && !strings.Contains(c.where, ".to-") {
				t.Errorf("the job has written to Redis (-before +after):\n%s", diff)
			}
		})
	}
}

func TestAReaderRefusesANewerFormat(t *testing.T) {
	w := fakeWorld(t, oneRedis)
	w.restore(load(t, "testdata/1/alone.txt").replaced(`{"format":1`, `{"format":2`))
	_, err := w.read(t.Context())
	if !errors.Is(err, trident.ErrIncompatible) || !strings.Contains(err.Error(), "has the stored format 2") {
		t.Errorf("got the error %v, want an ErrIncompatible that names format 2", err)
	}
}
