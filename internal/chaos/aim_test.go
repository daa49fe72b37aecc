//go:build integration || chaos

package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"time"

	"github.com/gotrident/go-trident/internal/testenv"
)

// largeWrite is the start of a transaction that sets 50 keys or more.
var largeWrite = regexp.MustCompile(`^\*1\r\n\$5\r\nmulti\r\n\*\d{3,}\r\n\$4\r\nmset\r\n`)

// afterWrites matches the large write that follows n others.
func afterWrites(n int) func([]byte) bool {
	// A request is shown again as it grows. Its start tells it from the others.
	const startSize = 2048
	seen := map[string]bool{}
	return func(request []byte) bool {
		if len(request) < startSize || !largeWrite.Match(request[:startSize]) {
			return false
		}
		seen[string(request[:startSize])] = true
		return len(seen) > n
	}
}

// holdWrite returns once a write of the worker waits at the gate, after it has made n others.
func (r *rig) holdWrite(n int) *testenv.Gate {
	r.t.Helper()
	primaries := r.primaries()
	gate := primaries[r.random.IntN(len(primaries))].proxy.HoldAt(afterWrites(n))
	r.load.hurry()
	r.worker.Load().Await("a write", func(context.Context) error {
		select {
		case <-gate.Reached():
			return nil
		case <-time.After(time.Second):
			return errors.New("none has come")
		}
	})
	return gate
}

// aimAtWrite stops a commit at one of its writes, and checks what a query shows of it.
func (r *rig) aimAtWrite() *testenv.Gate {
	r.t.Helper()
	gate := r.holdWrite([]int{0, 1, 1, 1, 2, 2, 2, 4}[r.random.IntN(8)])
	_, err := r.query(r.t.Context(), r.text.sample(r.random, queryWords)...)
	r.must(err)
	r.trial.Load().open = r.commitIsOpen()
	return gate
}

// aim chooses the moment of a fault: mostly a write, and else any. The caller opens the gate.
func (r *rig) aim() *testenv.Gate {
	r.t.Helper()
	if r.random.IntN(5) > 0 {
		return r.aimAtWrite()
	}
	gate := r.nodes[0].proxy.HoldAt(func([]byte) bool { return false })
	r.load.hurry()
	r.dawdle(60 * time.Millisecond)
	r.trial.Load().open = r.commitIsOpen()
	return gate
}

// dawdle lets a random time pass. It waits for nothing: any outcome must be right.
func (r *rig) dawdle(most time.Duration) { time.Sleep(time.Duration(r.random.Int64N(int64(most)))) }

// A record is what the tests read of the batch log and of the shards' heads.
type record struct {
	TxID  int64
	Epoch struct{ Owner string }
	Undo  struct{ TxID int64 }
}

func (r *rig) records(name string, on ...*node) (records []record) {
	r.t.Helper()
	stored, err := readKeys(r.t.Context(), clients(on), "_trident*:"+name+":chaos:0")
	r.must(err)
	for _, text := range stored {
		records = append(records, record{})
		r.must(json.Unmarshal([]byte(text), &records[len(records)-1]))
	}
	return records
}

func (r *rig) batchLog(on ...*node) record {
	r.t.Helper()
	logs := r.records("log", on...)
	if len(logs) != 1 {
		r.t.Fatalf("found %d batch logs, want 1", len(logs))
	}
	return logs[0]
}

// commitIsOpen reports whether Redis holds writes of a batch that the log has not taken.
func (r *rig) commitIsOpen() bool {
	r.t.Helper()
	primaries, written := r.primaries(), int64(0)
	for _, head := range r.records("head", primaries...) {
		written = max(written, head.Undo.TxID)
	}
	return written > r.batchLog(primaries...).TxID
}
