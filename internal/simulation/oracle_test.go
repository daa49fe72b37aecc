package simulation

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gotrident/go-trident/internal/ledger"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

// A verdict is how a seed went wrong.
type verdict string

const (
	wrongCount    verdict = "wrong count at the end"
	wrongAtCommit verdict = "wrong count at a commit"
	deletedEarly  verdict = "key deleted too early"
	wrongAnswer   verdict = "wrong answer"
	wrongError    verdict = "wrong error"
	stuck         verdict = "stuck"
)

// values has each word's sum, and then the global total if that was read. An absent key is 0.
type values []int64

// In octal, each digit says how often one record was counted.
func (v values) String() string { return fmt.Sprintf("%o", []int64(v)) }

// A commit is one that the log has held at some time.
type commit struct {
	txid   int64
	values values
	place
}

// valuesAt is the reference: what the input up to the offsets adds up to.
func (w *world) valuesAt(offsets []int) values {
	want := make(values, len(w.words)+1)
	rows, _ := w.rowsAt(offsets)
	for _, r := range rows {
		want[r.word] += r.weight
		want[len(w.words)] += r.weight
	}
	return want
}

// noteLog learns from a write of the log what has committed.
func (w *world) noteLog(data []byte) {
	var log struct {
		TxID    int64
		Streams map[string]spouts.Positions
	}
	clock := struct {
		Watermark int64
		Ended     bool
	}{Watermark: math.MinInt64}
	if err := json.Unmarshal(data, &log); err != nil {
		panic(err)
	}
	if data := log.Streams[ledger.Clocks]["event"]; data != nil {
		if err := json.Unmarshal(data, &clock); err != nil {
			panic(err)
		}
	}
	offsets := w.offsets(log.Streams["in"], log.Streams["second"])
	w.commits = append(w.commits, commit{log.TxID, w.valuesAt(offsets), place{offsets, clock.Watermark, clock.Ended}})
}

// agrees compares values with a commit's. A non-transactional state may be above them.
func (w *world) agrees(got, want values) bool {
	for i := range got {
		kind := w.Kinds[0]
		if i == len(w.words) {
			kind = w.Kinds[1]
		}
		if got[i] < want[i] || got[i] > want[i] && kind != states.NonTransactional {
			return false
		}
	}
	return true
}

// judgeAnswer requires the values of one whole commit. Unless a store has gone back, that is no older than the one
// before the log's when the query began: readers learn of a commit just after the log.
func (w *world) judgeAnswer(q *query, err error) {
	switch {
	case err == nil:
		w.count(answered)
		if !slices.ContainsFunc(w.commits, func(c commit) bool {
			return w.agrees(q.answer, c.values) && (c.txid >= q.txid-1 || w.rollbacks > 0)
		}) {
			w.fail(wrongAnswer, "%s, begun at txid %d, gave %v, but the commits are %v", q.name, q.txid, q.answer, slices.CompactFunc(
				slices.Clone(w.commits), func(a, b commit) bool { return slices.Equal(a.values, b.values) }))
		}
	case errors.Is(err, errInjected):
	case !w.Atomic && w.Stragglers && errors.Is(err, ledger.ErrMoved):
		// A transactional key that a straggler wrote is in no undo list, and cannot be read until its batch commits.
	case w.rollbacks > 0 && (errors.Is(err, trident.ErrDataLost) || errors.Is(err, trident.ErrIncompatible)):
	default:
		w.fail(wrongError, "%s: %v", q.name, err)
	}
}

func (c commit) String() string { return fmt.Sprint(c.txid, ":", c.values) }

// judgeRun accepts only the ends that the faults so far explain.
func (w *world) judgeRun(p *process, err error) {
	switch {
	case p.dead.Load():
	case err == nil:
		w.finished = w.finished || !p.stopping && p.rollbacks == w.rollbacks
	case errors.Is(err, trident.ErrReplaced) && errors.Is(err, states.ErrFenced):
		w.count(replaced)
	case errors.Is(err, trident.ErrReplaced):
		w.count(replaced)
		// A write that lands late can take the job over for an owner that has given up already.
		if p.replacedBy = p.lastSaw; p.lastSaw == nil || p.lastSaw == p || p.lastSaw.replacedBy == p && w.landedUnawaited == 0 {
			w.fail(wrongError, "%s gave way to an owner that does not go on: %v", p.name, err)
		}
	case errors.Is(err, trident.ErrDataLost) && w.mayBeLost:
		w.lost = true
	case errors.Is(err, trident.ErrIncompatible) && w.mayBeLost && !w.exact() && strings.Contains(err.Error(), "is there already"):
		w.lost = true // No record is left to say whose they are, only keys that no undo takes back.
	case p.stopping && errors.Is(err, errSpout):
	default:
		w.fail(wrongError, "%s: %v", p.name, err)
	}
}

// judgeCommit looks at the stores at the moment when the log takes a txid. After a rollback the job may not have come
// upon the damage yet, so then only the end counts.
func (w *world) judgeCommit() {
	if last := w.commits[len(w.commits)-1]; last.txid > w.judged && w.rollbacks == 0 && w.Atomic {
		w.judged = last.txid
		when := fmt.Sprint("as txid ", last.txid, " commits")
		w.judgeKeys(wrongAtCommit, when, last.values)
		w.judgeFeatures(wrongAtCommit, when, last.place, false)
	}
}

// judgeEnd looks at the stores once the job has finished.
func (w *world) judgeEnd() {
	var ends []int
	for _, records := range w.input {
		ends = append(ends, len(records))
	}
	want := w.valuesAt(ends)
	w.judgeKeys(wrongCount, "at the end", want)
	last := w.commits[len(w.commits)-1]
	w.judgeFeatures(wrongCount, "at the end", place{ends, last.watermark, w.CloseAtEnd}, true)
	// A log that has gone back gives its txids out again, for other batches, and nothing undoes a committer.
	total := want[len(w.words)]
	if w.Windows != "" {
		total = w.closedTotal()
	}
	if w.Committer && w.rollbacks == 0 && w.outside.total != total {
		w.fail(wrongCount, "the committer holds %o, want %o", w.outside.total, total)
	}
}

// judgeKeys reads the keys themselves, as redis-cli would.
func (w *world) judgeKeys(v verdict, when string, want values) {
	var got values
	for _, name := range w.words {
		got = append(got, w.stored(0, w.Kinds[0], states.Key{Space: "sums", Name: name}))
	}
	if len(w.Kinds) == 2 {
		got = append(got, w.stored(w.GlobalStore, w.Kinds[1], states.Key{Space: "total", Name: "$GLOBAL$"}))
	}
	if !w.agrees(got, want) {
		w.fail(v, "%s the stores hold %v, want %v", when, got, want[:len(got)])
	}
}

// closedTotal adds up the state of closed windows.
func (w *world) closedTotal() (total int64) {
	for _, shard := range w.stores[w.GlobalStore].shards {
		for key := range shard.items {
			if key.Space == "closed" {
				total += w.stored(w.GlobalStore, states.Transactional, key)
			}
		}
	}
	return total
}

func (w *world) stored(store int, kind states.Kind, key states.Key) (value int64) {
	for _, shard := range w.stores[store].shards {
		if entry, err := kind.ParseEntry(shard.items[key].value); err == nil && entry.Value != nil {
			n, _ := strconv.ParseInt(string(entry.Value), 10, 64) // What is no number counts as 0, which is wrong too.
			value += n
		}
	}
	return value
}
