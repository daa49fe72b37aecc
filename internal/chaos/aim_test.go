//go:build integration || chaos

package chaos

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"regexp"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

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
	return r.reach(gate, "a write")
}

func (r *rig) reach(gate *testenv.Gate, what string) *testenv.Gate {
	r.t.Helper()
	r.load.hurry()
	r.worker.Load().Await(what, func(context.Context) error {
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
	r.must(r.judge(r.work.peek(r.t.Context())))
	r.trial.Load().open = r.commitIsOpen()
	return gate
}

// aimAtKafka stops one of the job's requests of that kind. The test's own clients are named kgo.
func (r *rig) aimAtKafka(key kmsg.Key) *testenv.Gate {
	r.t.Helper()
	gate := r.reach(r.kafka.Proxies[0].HoldAt(func(request []byte) bool {
		// A request starts with its size, its key, its version, its number and its client's id.
		return len(request) > 17 && kmsg.Key(binary.BigEndian.Uint16(request[4:])) == key && string(request[14:17]) != "kgo"
	}), "a request to "+key.Name())
	r.trial.Load().open = r.commitIsOpen()
	return gate
}

// aimAtCommit stops a commit at a write to Redis or, if it has one, in its Kafka transaction.
func (r *rig) aimAtCommit() *testenv.Gate {
	r.t.Helper()
	if r.kafkaLog != nil && r.oneIn(2) {
		return r.aimAtKafka([]kmsg.Key{kmsg.Produce, kmsg.EndTxn}[r.random.IntN(2)])
	}
	return r.aimAtWrite()
}

// aim chooses the moment of a fault: mostly in a commit, and else any. The caller opens the gate.
func (r *rig) aim() *testenv.Gate {
	r.t.Helper()
	if r.random.IntN(5) > 0 {
		return r.aimAtCommit()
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
	TxID    int64
	Epoch   struct{ Owner string }
	Undo    struct{ TxID int64 }
	Streams map[string]map[string]json.RawMessage
}

func (r *rig) records(name string, on ...*node) (records []record) {
	r.t.Helper()
	stored, err := readKeys(r.t.Context(), clients(on), "_trident*:"+name+":"+r.topology+":0")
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
	if r.kafkaLog == nil {
		return written > r.batchLog(primaries...).TxID
	}
	testenv.Await(r.t, "the batch log", r.kafkaLog.catchUp)
	return written > r.kafkaLog.last.TxID
}
