//go:build integration

package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/trident"
)

// asProgram in its environment makes the test binary the command itself.
const asProgram = "TRIDENT_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	m.Run()
}

func realWorld(t *testing.T) *world {
	addr := testenv.StartRedis(t, "--requirepass", "p@ss").Addr
	return newWorld(t, "redis://:p%40ss@"+addr+"/2", redis.NewClient(&redis.Options{Addr: addr, Password: "p@ss", DB: 2}))
}

func TestStoriesOnRealServers(t *testing.T) {
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			story(realWorld(t).withKafka(testenv.KafkaAddr(t)))
		})
	}
}

func TestAClusterIsRecognisedFromOneNode(t *testing.T) {
	t.Parallel()
	addrs := testenv.StartRedisCluster(t, 2, 0).Addrs()
	w := newWorld(t, addrs[1], redis.NewClusterClient(&redis.ClusterOptions{Addrs: addrs}))
	aloneStory(w.withKafka(testenv.KafkaAddr(t)))
	contains(t, w.ok("status", "--redis", "redis://"+addrs[0]+"?addr="+addrs[1]), "in 16 shards")
	must(t, w.rdb.(*redis.ClusterClient).ForEachMaster(t.Context(), func(ctx context.Context, node *redis.Client) error {
		return node.Do(ctx, "acl", "setuser", "default", "-info").Err()
	}))
	w.fails(1, "add ?addr=HOST:PORT to --redis", "state", "scan", "counts")
}

func TestSentinel(t *testing.T) {
	t.Parallel()
	s := testenv.StartSentinel(t)
	w := newWorld(t, fmt.Sprintf("redis://%s?addr=%s&master_name=%s", s.Addrs()[0], s.Addrs()[1], s.MasterName),
		redis.NewFailoverClient(&redis.FailoverOptions{MasterName: s.MasterName, SentinelAddrs: s.Addrs()})).counted("a")
	w.ok("state", "set", "counts", "b", "2", "--yes")
	expect.Equal(t, "the counts", "a=1 b=2", w.counts())
	w.fails(1, "add ?master_name=NAME to --redis", "state", "scan", "counts", "--redis", s.Addrs()[0])
	w.fails(1, "the master_name in --redis", "state", "scan", "counts", "--redis", "redis://"+s.Addrs()[0]+"?master_name=other")
}

func TestAWrongPasswordIsNamedAndNotShown(t *testing.T) {
	w := realWorld(t).counted("a")
	got := w.fails(1, "WRONGPASS", "status", "--redis", strings.Replace(w.env["TRIDENT_REDIS"], "p%40ss", "hunter2", 1))
	contains(t, got.err, "the password in --redis")
	plan := w.fails(1, "nothing was changed", "reset", "wordcount")
	if text := got.err + plan.err; strings.Contains(text, "hunter2") || strings.Contains(text, "ss@") {
		t.Errorf("a password is in %q", text)
	}
}

// Each key is set once, while the job counts without a pause, and before any record of that key is sent.
func TestEditsUnderABusyJobLoseNoCount(t *testing.T) {
	t.Parallel()
	const rounds, each = 20, 500
	w := realWorld(t).withKafka(testenv.KafkaAddr(t))
	top, _ := w.wordcount(w.topic())
	job := w.start(top)
	want := fmt.Sprint("busy=", rounds*each)
	for round := range rounds {
		key := fmt.Sprintf("k%02d", round)
		w.kafka.Write(w.name, 0, strings.Fields(strings.Repeat("busy ", each))...)
		w.ok("state", "set", "counts", key, "100", "--yes")
		w.kafka.Write(w.name, 1, key)
		want += " " + key + "=101"
	}
	w.awaitCounts(want)
	must(t, job.stop())
}

func TestAResetThatIsKilledHalfWayIsRunAgain(t *testing.T) {
	t.Parallel()
	addr := testenv.StartRedis(t).Addr
	w, proxy := newWorld(t, addr, redis.NewClient(&redis.Options{Addr: addr})).counted("a", "b"), testenv.StartProxy(t, addr)
	gate := proxy.HoldAt(func(request []byte) bool { return strings.Contains(string(request), "counts:a") })
	self, err := os.Executable()
	must(t, err)
	program := testenv.StartProgram(t, []string{asProgram + "=1", "TRIDENT_KAFKA="}, self, "reset", "wordcount", "--yes", "--redis", proxy.Addr)
	program.Await("the first deletion of a value", func(context.Context) error {
		select {
		case <-gate.Reached():
			return nil
		default:
			return fmt.Errorf("it has printed %q", program.Output())
		}
	})
	program.Kill()

	contains(t, w.ok("status"), "run trident reset again")
	top, _ := w.wordcount(spouts.Fixed(word, []string{"a"}))
	contains(t, fmt.Sprint(top.Run(t.Context(), trident.WithLogger(nil))), "if `trident reset` was cut short, repeat that")
	w.ok("reset", "wordcount", "--yes")
	w.counted("a")
	expect.Equal(t, "the counts", "a=1", w.counts())
}
