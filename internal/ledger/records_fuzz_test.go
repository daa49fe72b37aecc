package ledger

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/gotrident/go-trident/states"
)

// Whatever one of a job's records holds, a reader and a take-over end without a panic. The job was killed within a
// batch, so that they need every record.
func FuzzRecords(f *testing.F) {
	jobOn := func(store *server) (Config, states.Map) {
		counts := states.NewMap(store, states.Transactional, "counts")
		return config(store, counts, opaque(store, "more")), counts
	}
	original := newServer(2)
	cfg, _ := jobOn(original)
	l := New(cfg)
	if _, err := l.TakeOver(ctx); err != nil || count(l, "a b c d e f") != nil {
		f.Fatal("the job did not start")
	}
	if original.failWrite("_trident:log"); count(l, "a b c d e f") == nil {
		f.Fatal("the batch did not fail")
	}
	dumps := []map[string]string{original.dump(0), original.dump(1)}
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(dumps[0])), func(key string) bool { return !strings.HasPrefix(key, space) })
	for i, key := range keys {
		record := dumps[0][key]
		for _, seed := range []string{
			record, "null", `{"format":1}`, strings.ReplaceAll(record, `"stores":{"counts":[`, `"stores":{"counts":["",`),
			strings.ReplaceAll(record, `"stores":{"counts":[`, `"stores":{"gone":[`), strings.ReplaceAll(record, `"segments":1`, `"segments":9000000000000000000`),
			strings.ReplaceAll(record, `"segments":1`, `"segments":-1`),
		} {
			f.Add(uint8(i), seed)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, record string) {
		store := newServer(2)
		for shard, dump := range dumps {
			for key, value := range dump {
				store.set(shard, key, value)
			}
		}
		key := keys[int(which)%len(keys)]
		store.set(0, key, record)
		cfg, counts := jobOn(store)
		_, queryErr := query(new(View), counts, "a b c d e f")
		l := New(cfg)
		_, err := l.TakeOver(ctx)
		if err == nil {
			err = count(l, "a b c d e f")
		}
		if record == dumps[0][key] {
			must(t, queryErr)
			must(t, err)
			wantCounts(t, counts, "a=2 b=2 c=2 d=2 e=2 f=2")
		}
	})
}
