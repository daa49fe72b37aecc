//go:build integration || chaos

package simulation

import (
	"flag"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var mutantSeeds = flag.Int("mutant-seeds", 0, "run each mutant for so many seeds, to see what share catches it, and not only until one does")

// A mutant is the engine without one rule. alone and lanes are what this simulation and that of package lanes must then
// find. One that is empty is not run.
type mutant struct {
	name         string
	patches      []patch
	alone, lanes verdict
}

// These are verdicts of package lanes.
const (
	wrongInLanes verdict = "wrong count"
	leftOver     verdict = "index left over"
)

// swap replaces an expression, and skip takes a statement out.
func swap(file, old, instead string) patch {
	return patch{file, old, "either(MUTANT, " + instead + ", " + old + ")"}
}

func skip(file, statement string) patch {
	return patch{file, statement, "if !MUTANT { " + statement + " }"}
}

// before puts statements ahead of some text.
func before(file, text, statements string) patch {
	return patch{file, text, "if MUTANT { " + statements + " }\n" + text}
}

var mutants = []mutant{
	{"no fence: the epoch is not raised, but stamps stay", []patch{
		before("ledger/takeover.go", "\tsurveyed := s.head\n", "if s.head.Job == log.Job && s.head.Store == s.store.id { return nil }"),
	}, wrongAtCommit, ""},
	{"no fence: a write does not require the head", []patch{swap("ledger/shard.go", "append(guards, s.guard())", "guards")}, wrongCount, ""},
	{"no undo", []patch{swap("ledger/undo.go", "entry.TxID != s.head.Undo.TxID", "true")}, wrongCount, wrongInLanes},
	{"a take-over ignores a stamp that is not the log's", []patch{before("ledger/head.go", "\treturn astray\n", "return clean")}, wrongCount, ""},
	{"a write requires the epoch but not the stamp", []patch{
		before("ledger/shard.go", "\tdata := encode(next)\n", `if next.Epoch == s.head.Epoch {
			if err := s.readHead(ctx); err != nil { return err }
			if s.head.Epoch != next.Epoch { return states.ErrConflict }
		}`),
		before("ledger/shard.go", "if !bytes.Equal(values[len(keys)], s.headData) {",
			"if h, _ := parseHead(s.lane, bytes.Clone(values[len(keys)])); h.Epoch == s.head.Epoch { return values[:len(keys)], nil }"),
	}, wrongCount, ""},
	{"a query takes the latest value", []patch{{
		"ledger/reader.go", "\t\tcase inUndoList && r.kind == states.Transactional:\n",
		"case MUTANT:\nr.values[row] = entry.Value\n\t\tcase inUndoList && r.kind == states.Transactional:\n",
	}}, wrongAnswer, wrongAnswer},
	{"a transactional batch's range is not logged", []patch{skip("ledger/commit.go", "next.Open = open")}, wrongCount, ""},
	{"windows expire by the uncommitted watermark", []patch{
		swap("exec/windows.go", "clock.committed", "clock.after"),
	}, deletedEarly, ""},
	{"ids expire by the uncommitted watermark", []patch{
		{"exec/dedupe.go", "d.clock().committed, d.expire)", "either(MUTANT, d.clock().after, d.clock().committed), d.expire)"},
		swap("exec/dedupe.go", "last < d.clock().committed", "last < d.clock().after"),
	}, wrongCount, ""},
	{"a partial replay adopts its first try's clocks", []patch{swap("exec/clock.go", "logged != nil && !b.partial", "logged != nil")}, wrongCount, ""},
	{"a whole replay does not adopt its first try's clocks", []patch{swap("exec/clock.go", "logged != nil && !b.partial", "false")}, wrongCount, ""},
	{"a take-over forgets the clocks", []patch{skip("ledger/streams.go", "live[Clocks] = clocks")}, wrongCount, ""},
	{"the watermark follows the fastest partition", []patch{
		before("exec/watermark.go", "\tc.Watermark, c.Ended = max(", "slowest = fastest"),
	}, wrongCount, wrongInLanes},
	{"the index purges a page in the batch that reads it", []patch{{
		"exec/index.go", "{ x.trash[key] = true }", "{ if MUTANT { delete(x.writes, key); x.ledger().Purge(key); return }; x.trash[key] = true }",
	}}, wrongError, ""},
	{"a session that is taken into another is purged, with no tombstone", []patch{{
		"exec/sessions.go", "s.put(oldKeys[next], s.stored[next], old[next], nil)",
		"if MUTANT { s.ledger().Purge(oldKeys[next]) } else { s.put(oldKeys[next], s.stored[next], old[next], nil) }",
	}}, deletedEarly, ""},
	{"a failed batch's output stays staged", []patch{skip("ledger/commit.go", "l.session.Discard()")}, wrongCount, wrongInLanes},

	{"a receiver follows its fastest sender, and no sender waits for another", []patch{
		swap("exec/clock.go", "slices.Min(c.senders)", "slices.Max(c.senders)"),
		before("exec/watermark.go", "if fastest, ended = max(fastest, p.Mark)", "return"),
	}, "", wrongInLanes},
	{"a move leaves rows in the topics", []patch{swap("exec/drain.go", "m.abandoned(input.Name)", "true")}, "", wrongInLanes},
	{"a move does not close the old lanes", []patch{{"ledger/move.go", "next.Closed, next.States = true,", "next.Closed, next.States = !MUTANT,"}}, "", wrongAnswer},
	{"a move goes on from the last lane's txid, not the highest", []patch{swap("ledger/move.go", "max(all.TxID, s.TxID)", "s.TxID")}, "", wrongInLanes},
	{"a move puts the watermark five seconds on", []patch{
		before("exec/reclock.go", "\t\t\tif input.Rows == \"\" {\n", "applied = max(applied, event.Watermark+5000)"),
	}, "", wrongInLanes},
	{"a move forgets the open windows", []patch{swap("exec/reindex.go", "to.Index == m.from.Index", "true")}, "", wrongInLanes},
	{"a move keeps the old index", []patch{before("exec/move.go", "\tif err := sweep(ctx); err != nil {", "return nil")}, "", leftOver},
	{"the layout is written whatever it has become", []patch{
		swap("ledger/layout.go", "[]states.Guard{{Key: key, Value: y.data}}", "always"),
	}, "", wrongError},
}

// Few seeds can afford batches above the real limit. With this one nearly all have them. It also shows that patching
// alone fails no seed.
var control = mutant{name: "tiny writes", patches: []patch{swap("ledger/write.go", "size > maxWriteBytes", "size > 32")}}

// TestMutants takes one rule out of the real source at a time. An error alone does not count as finding that: the
// simulation must show a wrong number, unless the engine itself detects the damage and can never go on.
func TestMutants(t *testing.T) {
	catchAll(t, ".", func(m mutant) verdict { return m.alone }, 500)
}

// catchAll runs a package's simulation on each mutant that has a verdict for it, and on the control for so many seeds.
func catchAll(t *testing.T, path string, want func(mutant) verdict, controls int) {
	run := buildPatched(t, overlay(t, append(mutants, control)), path)
	for _, m := range mutants {
		if want(m) != "" {
			t.Run(m.name, func(t *testing.T) { catch(t, run, m, want(m)) })
		}
	}
	t.Run(control.name, func(t *testing.T) {
		if out, err := run(control, "-seeds="+strconv.Itoa(max(*mutantSeeds, controls))); err != nil {
			t.Errorf("%v:\n%s", err, out)
		}
	})
}

func catch(t *testing.T, run runner, m mutant, want verdict) {
	args := []string{"-seeds=10000", "-until=" + string(want)}
	if *mutantSeeds > 0 {
		args = []string{"-seeds=" + strconv.Itoa(*mutantSeeds)}
	}
	out, err := run(m, args...)
	found := strings.Join(regexp.MustCompile(`\d+ of \d+ seeds: .*`).FindAllString(string(out), -1), "; ")
	t.Log(found)
	if err == nil || !strings.Contains(found, string(want)) {
		t.Errorf("no seed ended in a %s (%v):\n%s", want, err, out)
	}
}
