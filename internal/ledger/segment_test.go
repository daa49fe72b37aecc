package ledger

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/states"
)

// Stored segments depend on these bytes.
const (
	emptySegment = "\x071.1.x.2"
	opaqueRun    = "\x01o\x02\x01\x02\x01a\x00"
	wholeSegment = emptySegment + opaqueRun + "\x01t\x01\x00\x02\x01a\x05[1,1]\x00\x00"
)

func TestSegmentFormat(t *testing.T) {
	store := newServer(1)
	l := New(config(store, opaque(store, "o", states.WithTTL(time.Nanosecond)),
		states.NewMap(store, states.NonTransactional, "n"), states.NewMap(store, states.Transactional, "t")))
	for _, s := range l.states {
		s.Stage("a", []byte("[1,1]"), []byte("new"))
		s.Stage("", nil, []byte("new"))
	}
	l.stores[0].listChanges()
	c := &shardCommit{shard: l.stores[0].shards[0], first: "1.1.x.2"}
	expect.Equal(t, "the bytes", wholeSegment, string(c.encodeSegment(c.changes)))

	got, err := parseSegment([]byte(wholeSegment))
	must(t, err)
	want := segment{"1.1.x.2", []undoRun{
		{"o", states.Opaque, 1, []undoKey{{name: "a"}, {}}},
		{"t", states.Transactional, 0, []undoKey{{"a", []byte("[1,1]")}, {}}},
	}}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(segment{}, undoRun{}, undoKey{})); diff != "" {
		t.Error(diff)
	}
}

func TestSegmentCutInsideARunIsRefused(t *testing.T) {
	for n := range len(wholeSegment) {
		_, err := parseSegment([]byte(wholeSegment[:n]))
		if between := n == len(emptySegment) || n == len(emptySegment+opaqueRun); (err == nil) != between {
			t.Errorf("the first %d bytes: %v", n, err)
		}
	}
}

// No bytes make the parser panic, or yield more than they hold.
func FuzzSegment(f *testing.F) {
	const huge = "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"
	for _, seed := range []string{"", huge, wholeSegment, emptySegment + "\x01o\x02\x00" + huge, emptySegment + "\x01n\x00\x00\x00", wholeSegment + "\x80"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := parseSegment(data)
		size := len(s.first)
		for _, run := range s.runs {
			if err != nil || run.kind != states.Opaque && run.kind != states.Transactional {
				t.Errorf("a run of kind %v, with the error %v", run.kind, err)
			}
			for _, key := range run.keys {
				size += 1 + len(key.name) + len(key.prior)
			}
		}
		if size > len(data) {
			t.Errorf("%d bytes gave %d", len(data), size)
		}
	})
}
