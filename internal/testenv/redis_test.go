//go:build integration

package testenv_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/internal/testenv"
)

func redisClient(t *testing.T, addr string) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: addr, MaxRetries: -1})
	t.Cleanup(func() { client.Close() })
	return client
}

func set(t *testing.T, client redis.Cmdable, key, value string) {
	t.Helper()
	if err := client.Set(t.Context(), key, value, time.Hour).Err(); err != nil {
		t.Fatal(err)
	}
}

func wantValue(t *testing.T, client redis.Cmdable, key, want string) {
	t.Helper()
	if got, err := client.Get(t.Context(), key).Result(); got != want || err != nil {
		t.Fatalf("GET %s = %q, %v; want %q", key, got, err, want)
	}
}

func wantDown(t *testing.T, addr string) {
	t.Helper()
	if conn, err := net.Dial("tcp", addr); err == nil {
		conn.Close()
		t.Fatalf("%s still takes connections", addr)
	}
}

func TestFlavors(t *testing.T) {
	for flavor, want := range map[testenv.Flavor]string{
		testenv.SystemRedis: "redis_version:",
		testenv.Redis8:      "redis_version:8.",
		testenv.Valkey:      "valkey_version:",
	} {
		t.Run(string(flavor), func(t *testing.T) {
			info, err := redisClient(t, flavor.Start(t).Addr).Info(t.Context(), "server").Result()
			if !strings.Contains(info, want) {
				t.Errorf("INFO = %q, %v; want %q in it", info, err, want)
			}
		})
	}
}

func TestStopSavesAndKillDoesNot(t *testing.T) {
	server := testenv.StartRedis(t, "--save", "3600 1")
	set(t, redisClient(t, server.Addr), "key", "saved")
	server.Stop()
	wantDown(t, server.Addr)

	server.Start()
	set(t, redisClient(t, server.Addr), "key", "lost")
	server.Kill()
	wantDown(t, server.Addr)

	server.Start()
	wantValue(t, redisClient(t, server.Addr), "key", "saved")
}

func TestPause(t *testing.T) {
	server := testenv.StartRedis(t, "--requirepass", "secret")
	server.Pause()
	client := dial(t, server.Addr)
	client.send("AUTH secret")
	client.wantSilence()
	server.Resume()
	client.wantReply("+OK")
}

func TestMemcached(t *testing.T) {
	server := testenv.StartMemcached(t, "-m", "16")
	client := dial(t, server.Addr)
	client.send("set key 0 0 1\r\nx\r")
	client.wantReply("STORED")

	server.Kill()
	server.Start()
	client = dial(t, server.Addr)
	client.send("get key\r")
	client.wantReply("END")
}

func TestServerDiesWithTheTestProcess(t *testing.T) {
	const role = "TRIDENT_TESTENV_CHILD"
	if os.Getenv(role) != "" {
		server := testenv.StartRedis(t)
		server.Pause() // the hard case: it can act on no signal but KILL
		fmt.Println(server.Addr)
		_, _ = io.Copy(io.Discard, os.Stdin) // until it is killed
		return
	}

	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), role+"=1", "TMPDIR="+t.TempDir())
	if _, err := child.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	stdout, err := child.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	addr, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	client := dial(t, strings.TrimSpace(addr))
	if err := child.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = child.Wait() // it reports the kill
	client.wantCut()
}

func TestProxyLosesTheReplyOfATransactionThatRan(t *testing.T) {
	addr, key := testenv.RedisAddr(t), testenv.Name(t)
	proxy := testenv.StartProxy(t, addr)
	cut := proxy.CutAfter(contains("multi"))
	_, err := redisClient(t, proxy.Addr).TxPipelined(t.Context(), func(tx redis.Pipeliner) error {
		for i := range 20_000 {
			tx.Set(t.Context(), key, i+1, time.Minute)
		}
		return nil
	})
	if err == nil {
		t.Fatal("the reply arrived")
	}
	<-cut
	wantValue(t, redisClient(t, addr), key, "20000")
}

func TestClusterServesEverySlot(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartRedisCluster(t, 3, 1)
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: cluster.Addrs()})
	defer client.Close()
	for i := range 30 {
		set(t, client, fmt.Sprint("key", i), "value")
	}
	for i, primary := range cluster.Primaries {
		if n, err := redisClient(t, primary.Addr).DBSize(t.Context()).Result(); n == 0 {
			t.Errorf("primary %d holds no key: %v", i, err)
		}
		_, port, _ := net.SplitHostPort(primary.Addr)
		info, err := redisClient(t, cluster.Replicas[i][0].Addr).Info(t.Context(), "replication").Result()
		if !strings.Contains(info, "master_port:"+port) {
			t.Errorf("replica %d does not follow its primary: %q, %v", i, info, err)
		}
	}
}

func TestSentinelFailsOver(t *testing.T) {
	t.Parallel()
	sentinel := testenv.StartSentinel(t)
	first := sentinel.Primary()
	first.Kill()
	if sentinel.Primary() == first {
		t.Fatal("the killed node is still the primary")
	}
	client := redis.NewFailoverClient(&redis.FailoverOptions{MasterName: sentinel.MasterName, SentinelAddrs: sentinel.Addrs()})
	defer client.Close()
	set(t, client, "key", "value")

	first.Start()
	sentinel.AwaitReplica()
	wantValue(t, redisClient(t, first.Addr), "key", "value")
}
