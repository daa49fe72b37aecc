package exec_test

import (
	"strings"
	"testing"
	"time"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

func TestMistakesWithTimeAndWindows(t *testing.T) {
	type stream = *trident.Stream
	var top *trident.Topology
	m, minute := new(states.Memory), ops.Tumbling(time.Minute)
	timed := func(s stream) stream { return s.EventTime(at, 0).DropLate() }
	countIn := func(s stream, w ops.Window) { s.Window(w).PersistAggregate(m.Opaque("counts"), ops.Count(n)) }
	window := func(w ops.Window) func(stream) { return func(s stream) { countIn(timed(s), w) } }
	into := func(state states.Map) func(stream) {
		return func(s stream) { timed(s).Window(minute).PersistAggregate(state, ops.Count(n)) }
	}
	for want, define := range map[string]func(stream){
		"must say what becomes of late": func(s stream) { s.EventTime(at, 0) },
		"two fates":                     func(s stream) { e := s.EventTime(at, 0); e.DropLate(); e.SplitLate() },
		"DeadLetters":                   func(s stream) { countIn(s.EventTime(at, 0).RejectLate(), minute) },
		"rows would be lost":            func(s stream) { onTime, _ := s.EventTime(at, 0).SplitLate(); countIn(onTime, minute) },
		"no duration may be negative":   func(s stream) { countIn(s.EventTime(at, 0, trident.MaxLeap(-1)).DropLate(), minute) },
		`"when"`:                        func(s stream) { countIn(s.EventTime("when", 0).DropLate(), minute) },
		"move it ahead":                 func(s stream) { countIn(timed(s.Shuffle()), minute) },
		"has an EventTime already":      func(s stream) { timed(s); timed(s) },
		"Window needs a stream":         func(s stream) { countIn(s, minute) },
		"on every stream before it":     func(s stream) { countIn(top.Merge(timed(s), top.NewStream("o", events())), minute) },
		"still has its field":           func(s stream) { _, late := s.EventTime(at, 0).SplitLate(); countIn(late, minute) },
		`"at"`:                          func(s stream) { countIn(timed(s).Project(word), minute) },
		"the window is empty":           window(ops.Window{}),
		"tumbling 0s: the size must be": window(ops.Tumbling(0)),
		"tumbling 10ns is not in whole": window(ops.Tumbling(10)),
		"no longer than the size":       window(ops.Sliding(time.Second, time.Minute)),
		"more than 10000 windows":       window(ops.Sliding(24*time.Hour, time.Second)),
		"gap of 0s":                     window(ops.Session(0)),
		`time zone "Europe/Pariss"`:     window(ops.Days("Europe/Pariss")),
		"the same on every machine":     window(ops.Months("Local")),
		"need numbered rows":            window(ops.TumblingCount(5)),
		"its windows are by count":      func(s stream) { countIn(s.Number("c", "row"), minute) },
		"Number needs a name":           func(s stream) { countIn(s.Number("", "row"), ops.TumblingCount(5)) },
		`counter "c" is taken`:          func(s stream) { s.Number("c", "row").Number("c", "again") },
		"KeepFor(-1s)": func(s stream) {
			timed(s).Window(minute).KeepFor(-time.Second).PersistAggregate(m.Opaque("c"), ops.Count(n))
		},
		"could not undo":            into(m.NonTransactional("counts")),
		"drop WithTTL":              into(m.Opaque("counts", states.WithTTL(time.Hour))),
		`"counts.index" is already`: func(s stream) { window(minute)(s); s.PersistAggregate(m.Opaque("counts.index"), ops.Count(n)) },
		"needs a state with windows": func(s stream) {
			s.PersistAggregate(m.Opaque("c"), ops.Count(n)).Closed().Each(ops.Peek(n, func(int64) {}))
		},
		"Dedupe needs a stream":        func(s stream) { s.Dedupe(m.Opaque("seen"), 0, word) },
		"cannot remember an id":        func(s stream) { timed(s).Dedupe(m.Opaque("seen"), -1, word) },
		"bounded in time, not in rows": func(s stream) { s.Number("c", "row").Dedupe(m.Opaque("seen"), 0, word) },
		"failed batch of Dedupe":       func(s stream) { timed(s).Dedupe(m.NonTransactional("seen"), 0, word) },
		"has no batches to time":       func(stream) { top.NewDRPCStream("f").ProcessingTime(at) },
		"cannot join the values": func(s stream) {
			timed(s).Window(ops.Session(time.Second)).
				PersistAggregate(m.Opaque("c"), ops.Reduce(n, func() int64 { return 0 }, func(v int64, _ Word) (int64, error) { return v, nil }))
		},
	} {
		top = trident.NewTopology("t")
		define(top.NewStream("s", events()))
		if _, err := top.Build(); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "windowplan_test.go:") {
			t.Errorf("want a mistake with its line and %q, got: %v", want, err)
		}
	}
}

func TestExplainShowsTimeAndWindows(t *testing.T) {
	m, top := new(states.Memory), trident.NewTopology("t")
	top.NewStream("s", events()).EventTime(at, 10*time.Second).DropLate().Dedupe(m.Opaque("seen"), time.Minute, word).
		GroupBy(word).Window(ops.Days("UTC")).KeepFor(time.Hour).PersistAggregate(m.Opaque("days"), ops.Count(n)).Closed().Each(ops.Peek(n, func(int64) {}))
	job, err := top.Build()
	if err != nil {
		t.Fatal(err)
	}
	rest := job.Explain()
	for _, part := range []string{
		"parallel", "event time at, lateness 10s", "ordered", "dedupe by word within 1m0s, state seen, opaque in memory: exactly once",
		"windows: days in UTC", "partial Count() by word, window", "windows kept for 1h0m0s: exactly once", "closed windows",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is not in its place in:\n%s", part, job.Explain())
		}
	}
}
