//go:build integration || chaos

package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	queryEvery = 50 * time.Millisecond
	queryWords = 200
	// One query in so many asks for every word, which takes several reads of each state.
	fullQueryOdds = 25
)

// words is the workload of the program in the directory worker.
type words struct {
	*rig
	pair string
	text *text
}

func startWords(t *testing.T, random *rand.Rand, program, pair string, on *servers) (*rig, *words) {
	w := &words{&rig{servers: on, t: t, random: random, program: program, topology: "chaos"}, pair, newText(random)}
	w.run(w, w.text.input())
	return w.rig, w
}

// input has enough distinct words in a burst for a commit of three writes.
func (t *text) input() input {
	return input{50, 250 * time.Millisecond, func(partition int, offset int64) []byte { return []byte(t.sentence(partition, offset)) }}
}

func (w *words) flags(drpcAddr string) []string {
	proxies := map[string]string{}
	for _, n := range w.nodes {
		proxies[n.Addr] = n.proxy.Addr
	}
	encoded, err := json.Marshal(proxies)
	w.must(err)
	return slices.Concat(w.workerFlags, []string{"-proxies", string(encoded), "-drpc", drpcAddr, "-pair", w.pair, fmt.Sprint("-cache=", w.random.IntN(4) > 0)})
}

func (w *words) committed(ctx context.Context) (prefix, error) { return w.query(ctx) }

func (w *words) peek(ctx context.Context) error {
	_, err := w.query(ctx, w.text.sample(w.random, queryWords)...)
	return err
}

func (w *words) check(ctx context.Context, all prefix) error {
	return checkStored(ctx, clients(w.primaries()), w.text, all, "counts", "letters")
}

// query checks one reply. It may be called from any goroutine.
func (w *words) query(ctx context.Context, words ...string) (prefix, error) {
	words = append(w.text.markers(), words...)
	reply, err := w.worker.Load().client.Execute(ctx, "both", strings.Join(words, " "))
	if err != nil {
		return prefix{}, err
	}
	if len(words) > partitions {
		w.trial.Load().queries.Add(1)
	}
	read, err := checkReply(reply, words, w.text, w.load.sent.Load())
	return read, w.judge(err)
}

// keepQuerying goes on until the test ends. A query may fail in a fault, but may never be wrong.
func (w *words) keepQuerying() {
	random := rand.New(rand.NewPCG(w.random.Uint64(), 0))
	var querier sync.WaitGroup
	w.t.Cleanup(querier.Wait)
	querier.Go(func() {
		for ticks := time.Tick(queryEvery); w.t.Context().Err() == nil; <-ticks {
			words := w.text.sample(random, queryWords)
			if random.IntN(fullQueryOdds) == 0 {
				words = w.text.words[partitions:]
			}
			ctx, cancel := context.WithTimeout(w.t.Context(), time.Second)
			if _, err := w.query(ctx, words...); errors.Is(err, errWrong) {
				w.t.Error(err)
			}
			cancel()
		}
	})
}
