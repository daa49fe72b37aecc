//go:build integration || chaos

package chaos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/trident"
)

// A kind is one sort of fault. Its function strikes a running job, and returns once a job runs again.
type kind struct {
	name string
	site *site
	// share is its number in 1,000 faults, and least its number in any run.
	share, least int
	strike       func(*rig)
}

var kinds = []*kind{
	{"kill -9", alone, 111, 3, kill},
	{"paused worker wakes", alone, 90, 3, pause},
	{"reply lost", alone, 111, 3, loseReply},
	{"Redis restarted", alone, 60, 3, restartRedis},
	{"Redis out of memory", alone, 60, 3, exhaustMemory},
	{"Redis rolled back", alone, 76, 3, rollBack},
	{"Redis flushed", alone, 54, 3, flush},
	{"Redis flushed, job down", alone, 54, 3, flushWhileDown},
	{"failover", sentinel, 51, 3, failOver},
	{"failover loses a take-over", sentinel, 51, 3, loseTakeOver},
	{"broker restarted", ownBroker, 51, 1, restartBroker},
	{"cluster: kill -9", cluster, 54, 3, kill},
	{"cluster: paused worker wakes", cluster, 54, 3, pause},
	{"cluster: reply lost", cluster, 54, 3, loseReply},
	{"cluster: a primary loses data", cluster, 69, 3, losePrimary},
}

func (r *rig) oneIn(n int) bool { return r.random.IntN(n) == 0 }

func (r *rig) do(n *node, command ...any) {
	r.t.Helper()
	r.must(n.client.Do(r.t.Context(), command...).Err())
}

// kill lets the dead worker's last write arrive before its successor, during the take-over, or after it.
func kill(r *rig) {
	gate := r.aim()
	r.worker.Load().Kill()
	if r.oneIn(3) {
		gate.Open()
	}
	if r.oneIn(3) {
		// If a commit was open, the successor dies in the undo.
		next := r.start()
		undo := r.holdWrite(r.random.IntN(2))
		next.Kill()
		undo.Open()
	}
	r.startSuccessor()
	if r.oneIn(2) {
		r.dawdle(30 * time.Millisecond)
		gate.Open()
	}
	r.recovers()
	gate.Open()
}

func pause(r *rig) {
	gate, old := r.aim(), r.worker.Load()
	old.Pause()
	r.startSuccessor()
	r.recovers()
	gate.Open()
	old.Resume()
	r.endsWith(old, trident.ErrReplaced.Error())
	r.awaitProgress()
}

func loseReply(r *rig) {
	r.aimAtWrite().LoseReply()
	r.recovers()
}

func restartRedis(r *rig) {
	gate := r.aim()
	r.end(r.nodes[0].Server)
	gate.Open()
	r.nodes[0].Start()
	r.recovers()
}

// end crashes a server, or shuts it down.
func (r *rig) end(server *testenv.Server) {
	if r.oneIn(3) {
		server.Stop()
	} else {
		server.Kill()
	}
}

func exhaustMemory(r *rig) {
	gate, w := r.aim(), r.worker.Load()
	known := len(w.Output())
	r.do(r.nodes[0], "CONFIG", "SET", "maxmemory", 1)
	gate.Open()
	w.Await("the job to meet the full server", func(context.Context) error {
		if !strings.Contains(w.Output()[known:], "OOM") {
			return errors.New("it has logged no OOM")
		}
		return nil
	})
	r.dawdle(200 * time.Millisecond)
	r.do(r.nodes[0], "CONFIG", "SET", "maxmemory", 0)
	r.recovers()
}

func rollBack(r *rig) {
	n := r.nodes[0]
	r.rewind(n)
	r.recovers()
	r.rewriteFile(n)
}

// rewriteFile follows a rollback. The append-only file has both histories then, which a restart would mix.
func (r *rig) rewriteFile(n *node) {
	r.do(n, "CONFIG", "SET", "appendonly", "no")
	r.do(n, "CONFIG", "SET", "appendonly", "yes")
	testenv.Await(r.t, "a new append-only file", func(ctx context.Context) error {
		info := n.client.InfoMap(ctx, "persistence")
		if info.Item("Persistence", "aof_rewrite_in_progress") != "0" || info.Item("Persistence", "aof_rewrite_scheduled") != "0" {
			return fmt.Errorf("it is not yet written: %v", info)
		}
		return nil
	})
}

// rewind takes a snapshot, mostly of an open commit, and goes back to it some commits later.
func (r *rig) rewind(n *node) {
	gate := r.aim()
	r.do(n, "SAVE")
	gate.Open()
	for range 1 + r.random.IntN(2) {
		r.awaitProgress()
	}
	gate = r.aim()
	r.do(n, "DEBUG", "RELOAD", "NOSAVE")
	gate.Open()
}

func flush(r *rig) {
	gate := r.aim()
	r.do(r.nodes[0], "FLUSHALL")
	gate.Open()
	r.endsWith(r.worker.Load(), trident.ErrDataLost.Error(), "flushed")
	r.trial.Load().stopped = true
	r.start()
	r.recovers()
}

// flushWhileDown leaves no trace of the job, which so counts the topic from its start.
func flushWhileDown(r *rig) {
	gate := r.aim()
	r.worker.Load().Kill()
	r.do(r.nodes[0], "FLUSHALL")
	gate.Open()
	r.start()
	r.recovers()
}

func failOver(r *rig) {
	primary := r.primaries()[0]
	gate := r.aim()
	primary.Kill()
	gate.Open()
	r.primaries()
	r.recovers()
	r.rejoin(primary)
}

func (r *rig) rejoin(n *node) {
	n.Start()
	r.sentinel.AwaitReplica()
}

// loseTakeOver promotes a replica that still has the old worker as the owner, while both workers live.
func loseTakeOver(r *rig) {
	primary, replica := r.nodes[0], r.nodes[1]
	if r.primaries()[0] != primary {
		primary, replica = replica, primary
	}
	old, owner := r.worker.Load(), r.batchLog(primary).Epoch.Owner
	testenv.Await(r.t, "the replica to know the owner", func(context.Context) error {
		if logs := r.records("log", replica); len(logs) == 0 || logs[0].Epoch.Owner != owner {
			return fmt.Errorf("it has %v", logs)
		}
		return nil
	})
	gate := r.aim()
	old.Pause()
	// With a password that the primary does not expect, the replica cannot attach again.
	r.do(replica, "CONFIG", "SET", "masterauth", "severed")
	r.do(primary, "CLIENT", "KILL", "TYPE", "replica")
	successor := r.startSuccessor()
	r.awaitProgress()
	if kept, lost := r.batchLog(replica).Epoch.Owner, r.batchLog(primary).Epoch.Owner; kept != owner || lost == owner {
		r.t.Fatalf("the replica has the owner %q and the primary %q, want %q on the replica only", kept, lost, owner)
	}

	// The two race for the new primary, or the old one commits there first.
	oldFirst := r.oneIn(2)
	if oldFirst {
		successor.Pause()
	}
	primary.Kill()
	r.do(replica, "CONFIG", "SET", "masterauth", "")
	gate.Open()
	old.Resume()
	r.primaries()
	start := time.Now()
	if oldFirst {
		r.worker.Store(old)
		r.awaitProgress()
		successor.Resume()
	}
	testenv.Await(r.t, "one worker to give way", func(context.Context) error {
		if !old.Ended() && !successor.Ended() {
			return errors.New("both run")
		}
		return nil
	})
	loser, winner := old, successor
	if successor.Ended() {
		loser, winner = successor, old
	}
	r.endsWith(loser, trident.ErrReplaced.Error())
	r.worker.Store(winner)
	r.awaitProgress()
	r.trial.Load().recovery = time.Since(start)
	r.rejoin(primary)
}

// restartBroker may also fail the commit, whose batch must then be read again from a broker that is down.
func restartBroker(r *rig) {
	gate, broker := r.aim(), r.kafka.Brokers[0]
	r.end(broker)
	if r.oneIn(2) {
		gate.LoseReply()
	}
	gate.Open()
	broker.Start()
	r.recovers()
}

// losePrimary allows either outcome. The way back from a stop is to empty the others too, and count again.
func losePrimary(r *rig) {
	switch n := r.nodes[r.random.IntN(len(r.nodes))]; r.random.IntN(5) {
	case 0, 1:
		r.rewind(n)
	case 2, 3:
		gate := r.aim()
		r.do(n, "FLUSHALL")
		gate.Open()
	default:
		gate := r.aim()
		n.Kill()
		gate.Open()
		r.must(os.RemoveAll(filepath.Join(n.Dir, "dump.rdb")))
		n.Start()
	}
	if r.recoversOrEnds() {
		return
	}
	r.endsWith(r.worker.Load(), trident.ErrDataLost.Error())
	r.trial.Load().stopped = true
	// A supervisor would start it again as it is.
	again := r.start()
	if r.recoversOrEnds() {
		return
	}
	r.endsWith(again, trident.ErrDataLost.Error())
	for _, n := range r.nodes {
		r.do(n, "FLUSHALL")
	}
	r.start()
	r.recovers()
}
