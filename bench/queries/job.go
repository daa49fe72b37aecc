package main

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/drpc"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/trident"
)

const (
	line  trident.Field[string] = "line"
	word  trident.Field[string] = "word"
	count trident.Field[int64]  = "count"

	keys    = 10_000
	backlog = 100_000 // batches
)

// Every batch holds each key's word so many times, which makes the count at any txid known.
func timesOf(key int) int64 { return int64(1 + key%199) }

func wordOf(key int) string { return "w" + strconv.Itoa(key) }

// oneBatch has about a million words, ten to a line.
func oneBatch() (lines []string, size int64) {
	var words []string
	for round := range int64(199) {
		for key := range keys {
			if round < timesOf(key) {
				words = append(words, wordOf(key))
			}
		}
	}
	for some := range slices.Chunk(words, 10) {
		lines = append(lines, strings.Join(some, " "))
	}
	return lines, int64(len(words))
}

// A job counts words, and serves their counts.
type job struct {
	*trident.Job
	name, thrift, http string
	txid, words        atomic.Int64
	stop               func() error
}

// startJob returns once a batch has committed.
func startJob(ctx context.Context, rdb *redis.Client, name string) (j *job, err error) {
	j = &job{name: name}
	if j.thrift, j.http, err = freeAddrs(ctx); err != nil {
		return nil, err
	}
	lines, size := oneBatch()
	top := trident.NewTopology(name)
	counts := top.NewStream("lines", spouts.Fixed(line, slices.Repeat([][]string{lines}, backlog)...)).
		Each(ops.Split(line, word)).GroupBy(word).PersistAggregate(redisstate.Opaque(rdb, name), ops.Count(count))
	top.NewDRPCStream("count").StateQuery(counts, ops.MapGet(trident.Args, count)).Project(count)

	started, ended := make(chan struct{}), make(chan error, 1)
	start := sync.OnceFunc(func() { close(started) })
	var failures error
	j.Job, err = top.Build(trident.WithLogger(nil),
		trident.WithDRPC(j.thrift, func(d *trident.DRPC) { d.HTTPAddr = j.http }),
		trident.WithHooks(trident.Hooks{
			Committed: func(b trident.Batch) {
				j.txid.Store(b.TxID)
				j.words.Add(size)
				start()
			},
			Failed: func(err error) { failures = errors.Join(failures, err) },
		}))
	if err != nil {
		return nil, err
	}
	running, cancel := context.WithCancel(ctx)
	go func() { ended <- j.Run(running) }()
	j.stop = func() error {
		cancel()
		err := <-ended
		return errors.Join(err, failures)
	}
	select {
	case <-started:
		return j, nil
	case err := <-ended:
		cancel()
		return nil, errors.Join(errors.New("the job ended before its first commit"), err)
	}
}

func freeAddrs(ctx context.Context) (first, second string, err error) {
	var both [2]net.Listener
	for i := range both {
		if both[i], err = drpc.Listen(ctx, "127.0.0.1:0"); err != nil {
			return "", "", err
		}
		defer both[i].Close()
	}
	return both[0].Addr().String(), both[1].Addr().String(), nil
}
