package compat

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gotrident/go-trident/trident"
)

// histories has, by the name of a fixture, how its job ran for each committed part. It was stopped as it ran last.
var histories = map[string][committedParts]design{
	"alone":      {{transactional: true, sketches: true}, {transactional: true, sketches: true}},
	"publishing": {{publishes: true}, {publishes: true}},
	"group":      {{publishes: true}, {publishes: true, inGroup: true}},
	"returned":   {{inGroup: true}, {}},
}

func designOf(path string) design {
	return histories[strings.TrimSuffix(filepath.Base(path), ".txt")][committedParts-1]
}

func fixtures(t *testing.T) []string {
	paths, err := filepath.Glob("testdata/*/*.txt")
	if err != nil || len(paths) < len(histories) {
		t.Fatalf("the fixtures are %q: %v", paths, err)
	}
	return paths
}

// halfWritten lists the states for which a lane's undo list is ahead of its mark.
func (f fixture) halfWritten(among []string) (states []string) {
	values := map[string]string{}
	for _, line := range f.lines("string") {
		values[line[1]+line[2]] = line[3]
	}
	for key, value := range values {
		var head struct{ Undo struct{ TxID int64 } }
		var mark struct{ TxID int64 }
		db, lane, isHead := strings.Cut(key, "_trident:head:")
		if !isHead || json.Unmarshal([]byte(value), &head) != nil || json.Unmarshal([]byte(values[db+"_trident:mark:"+lane]), &mark) != nil {
			continue
		}
		for _, state := range among {
			if head.Undo.TxID > mark.TxID && strings.Contains(values[db+"_trident:undo:"+lane+":0"], string(rune(len(state)))+state) {
				states = append(states, state)
			}
		}
	}
	slices.Sort(states)
	return slices.Compact(states)
}

func TestEveryFixtureHasABatchHalfCommitted(t *testing.T) {
	for _, path := range fixtures(t) {
		want := []string{"counts", "letters", "minutes", "minutes.index", "seen", "seen.index", "sessions", "sessions.index", "total", "{hash}hash"}
		if designOf(path).transactional {
			want = append(want, "paid")
		}
		slices.Sort(want)
		if diff := cmp.Diff(want, load(t, path).halfWritten(want)); diff != "" {
			t.Errorf("the states that %s has half written (-want +got):\n%s", path, diff)
		}
	}
}

func TestAJobGoesOnFromEveryFixture(t *testing.T) { goOnFromEach(t, fakeWorld) }

func goOnFromEach(t *testing.T, open func(*testing.T) *world) {
	t.Parallel()
	for _, path := range fixtures(t) {
		d := designOf(path)
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			w := open(t)
			w.restore(load(t, path))
			layout := func() string { return w.dbs[home].Get(t.Context(), "_trident:layout:shop").Val() }
			before := layout()
			if w.goOn(d); layout() != before {
				t.Errorf("the job has moved, so its copies could not be upgraded one by one:\nfrom %s\nto   %s", before, layout())
			}
		})
		if d.inGroup {
			t.Run(path+" alone", func(t *testing.T) {
				t.Parallel()
				w := open(t)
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

func refuseNewer(t *testing.T, open func(*testing.T) *world) {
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
			w, path := open(t), "testdata/1/"+c.fixture+".txt"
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
			err := w.run(ctx, designOf(path))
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
	w := fakeWorld(t)
	w.restore(load(t, "testdata/1/alone.txt").replaced(`{"format":1`, `{"format":2`))
	_, err := w.read(t.Context())
	if !errors.Is(err, trident.ErrIncompatible) || !strings.Contains(err.Error(), "has the stored format 2") {
		t.Errorf("got the error %v, want an ErrIncompatible that names format 2", err)
	}
}
