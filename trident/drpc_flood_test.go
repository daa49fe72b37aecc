//go:build integration || chaos

package trident_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/drpc"
	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/trident"
)

// peakMemory is the most heap and stack that the process had in use during f, the callers' own share included.
func peakMemory(f func()) (mib uint64) {
	runtime.GC()
	done := make(chan struct{})
	var sampler sync.WaitGroup
	sampler.Go(func() {
		for ended := false; !ended; {
			select {
			case <-done:
				ended = true
			case <-time.After(5 * time.Millisecond):
			}
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			mib = max(mib, (stats.HeapInuse+stats.StackInuse)>>20)
		}
	})
	defer sampler.Wait()
	defer close(done)
	f()
	return
}

// Every batch adds one to the count of "w0", so a right answer equals its txid.
func TestAJobCountsOnThroughAbuseOfItsPorts(t *testing.T) {
	rdb := redis.NewClient(&redis.Options{Addr: testenv.StartRedis(t).Addr})
	defer rdb.Close()
	thrift, web := testenv.FreeAddr(t), testenv.FreeAddr(t)
	var txid atomic.Int64
	top := wordCount(spouts.Fixed(line, slices.Repeat([][]string{numbered(100)}, 200_000)...), redisstate.Opaque(rdb, "counts"))
	top.NewDRPCStream("panic").Each(ops.Filter(trident.Args, func(string) bool { panic("boom") }))
	job := start(t, build(t, top,
		trident.WithDRPC(thrift, func(d *trident.DRPC) { d.HTTPAddr, d.FrameTimeout = web, time.Hour }),
		trident.WithHooks(trident.Hooks{
			Committed: func(b trident.Batch) { txid.Store(b.TxID) },
			Failed:    func(err error) { t.Errorf("the stream failed: %v", err) },
		})))
	defer func() { must(t, job.stop()) }()

	open := func(t *testing.T, addr, first string) net.Conn {
		conn, err := net.Dial("tcp", addr)
		must(t, err)
		t.Cleanup(func() {
			_ = conn.(*net.TCPConn).SetLinger(0) // so that thousands of ports are not left waiting
			conn.Close()
		})
		_, _ = io.WriteString(conn, first) // The server may have hung up.
		return conn
	}
	reply := func(conn net.Conn) string {
		text, _ := io.ReadAll(conn) // It may end in a reset.
		return string(text)
	}
	stillCounts := func(t *testing.T) {
		from := txid.Load()
		testenv.Await(t, "more commits", func(context.Context) error {
			if txid.Load() < from+3 {
				return errors.New("none yet")
			}
			return nil
		})
		newcomer := drpc.NewClient(thrift)
		defer newcomer.Close()
		answer, err := drpc.Ask(t.Context(), newcomer, "words", "w0")
		must(t, err)
		if at := answer.Commits[0].TxID; at < from+3 || answer.Result != fmt.Sprintf("[[%d]]", at) {
			t.Errorf("got %+v after txid %d", answer, from+3)
		}
		contains(t, reply(open(t, web, "GET /drpc/words/w0 HTTP/1.0\r\n\r\n")), "200 OK", "Drpc-Txid")
	}
	megabyte := make([]byte, 1<<20)
	// pour sends a gigabyte, or as much as the server lets in, and gives its reply.
	pour := func(conn net.Conn, before, after string) string {
		var sender sync.WaitGroup
		defer sender.Wait()
		sender.Go(func() {
			for range 1 << 10 {
				if _, err := (&net.Buffers{[]byte(before), megabyte, []byte(after)}).WriteTo(conn); err != nil {
					return
				}
			}
		})
		return reply(conn)
	}
	frameOf := func(size uint32) string { return string(binary.BigEndian.AppendUint32(nil, size)) }
	const post = "POST /drpc/words HTTP/1.1\r\nHost: x\r\n"
	crowd := func(n int, addr, first string, more []byte) func(*testing.T) {
		return func(t *testing.T) {
			for range n {
				_, _ = open(t, addr, first).Write(more)
			}
		}
	}

	stillCounts(t)
	for _, c := range []struct {
		name  string
		most  uint64 // MiB more than before
		long  bool
		abuse func(*testing.T)
	}{
		{"a query that panics", 32, false, func(t *testing.T) {
			contains(t, reply(open(t, web, "GET /drpc/panic HTTP/1.0\r\n\r\n")), "400", "boom")
		}},
		{"a 2 GB frame", 32, false, func(t *testing.T) {
			contains(t, pour(open(t, thrift, frameOf(2<<30)), "", ""), "2147483648 bytes announced")
		}},
		{"a 1 GB body", 32, false, func(t *testing.T) {
			contains(t, pour(open(t, web, post+"Content-Length: 1073741824\r\n\r\n"), "", ""), "413", "split the call")
		}},
		{"a 1 GB body in chunks", 32, false, func(t *testing.T) {
			contains(t, pour(open(t, web, post+"Transfer-Encoding: chunked\r\n\r\n"), "100000\r\n", "\r\n"), "413", "split the call")
		}},
		{"10,000 idle Thrift connections", 64, false, crowd(10_000, thrift, "", nil)},
		{"10,000 idle HTTP connections", 64, true, crowd(10_000, web, "", nil)},
		{"500 frames that stall near 1 MiB", 300, true, crowd(500, thrift, frameOf(1<<20), megabyte[1:])},
	} {
		if c.long && !longAbuse {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			before, from, began := peakMemory(func() { stillCounts(t) }), txid.Load(), time.Now()
			peak := peakMemory(func() {
				c.abuse(t)
				stillCounts(t)
			})
			t.Logf("%d MiB before, %d MiB at the peak; %d commits in %v", before, peak, txid.Load()-from, time.Since(began).Round(time.Millisecond))
			if peak > before+c.most {
				t.Errorf("memory grew by more than %d MiB", c.most)
			}
		})
	}
}
