//go:build integration || chaos

package chaos

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/redis/go-redis/v9/logging"

	"github.com/gotrident/go-trident/internal/testenv"
)

var (
	faults = flag.Int("faults", 0, "how many faults TestFaults makes, beyond a few of each kind")
	seed   = flag.Uint64("seed", 1, "chooses the text, the order of the faults and their moments")
)

// pairs are the kinds of spout and state that promise exactly once.
var pairs = []string{"transactional/transactional", "transactional/opaque", "opaque/opaque"}

// roundSize bounds the faults of one job, and so the topic that it counts again after a flush.
const roundSize = 40

// A round is one job on new servers, and its faults.
type round struct {
	pair   string
	faults []*kind
	seed   uint64
}

// deal spreads each kind of fault evenly over the pairs.
func deal(total int, seed uint64) map[*site][]round {
	random, rounds := rand.New(rand.NewPCG(seed, 0)), map[*site][]round{}
	for _, site := range []*site{alone, sentinel, cluster, ownBroker} {
		decks, next := make([][]*kind, len(pairs)), random.IntN(len(pairs))
		for _, k := range kinds {
			for i := 0; k.site == site && i < max(k.least, k.share*total/1000); i++ {
				decks[next], next = append(decks[next], k), (next+1)%len(pairs)
			}
		}
		for i, deck := range decks {
			random.Shuffle(len(deck), func(a, b int) { deck[a], deck[b] = deck[b], deck[a] })
			for faults := range slices.Chunk(deck, roundSize) {
				rounds[site] = append(rounds[site], round{pairs[i], faults, random.Uint64()})
			}
		}
	}
	return rounds
}

func TestMain(m *testing.M) {
	logging.Disable() // go-redis would report every connection that a test breaks.
	m.Run()
}

func TestFaults(t *testing.T) {
	program, start := testenv.Build(t, "worker"), time.Now()
	var results report
	// The sites mostly wait, so all run at once, which t.Parallel would not do on few cores.
	var sites sync.WaitGroup
	for site, rounds := range deal(*faults, *seed) {
		sites.Go(func() {
			for i, round := range rounds {
				t.Run(fmt.Sprintf("%s-%d-%s", site.name, i+1, strings.ReplaceAll(round.pair, "/", "-")), func(t *testing.T) {
					r, w := startWords(t, rand.New(rand.NewPCG(round.seed, 0)), program, round.pair, site.start(t))
					r.awaitProgress()
					w.keepQuerying()
					round.play(r, &results, fmt.Sprint("-faults=", *faults))
				})
			}
		})
	}
	sites.Wait()
	fmt.Printf("\n-faults=%d -seed=%d took %v\n\n", *faults, *seed, time.Since(start).Round(time.Second))
	results.print(os.Stdout, kinds, pairs)
	results.requireOpenCommits(t)
}

// play ends at the first fault that goes wrong. Every key is checked after each, so that no later loss hides an error.
func (round round) play(r *rig, results *report, sizeFlag string) {
	done, start := 0, time.Now()
	defer func() {
		if r.t.Failed() && done < len(round.faults) {
			r.t.Logf("that was fault %d, %q; play the round again with %s -seed=%d -run '%s$'",
				done+1, round.faults[done].name, sizeFlag, *seed, r.t.Name())
		}
		r.t.Logf("%d faults in %v, over %d records", done, time.Since(start).Round(time.Second), partitions*r.load.sent.Load())
	}()
	for ; done < len(round.faults); done++ {
		trial := &trial{kind: round.faults[done], pair: round.pair}
		results.add(trial)
		r.trial.Store(trial)
		trial.kind.strike(r)
		r.must(r.verify())
		if r.t.Failed() {
			return
		}
		trial.verified = true
	}
}

func TestAFullRunHasEnoughOfEachKind(t *testing.T) {
	byKind, byPair, total := map[*kind]int{}, map[string]map[*kind]bool{}, 0
	for _, pair := range pairs {
		byPair[pair] = map[*kind]bool{}
	}
	for _, rounds := range deal(1000, *seed) {
		for _, round := range rounds {
			for _, k := range round.faults {
				byKind[k]++
				byPair[round.pair][k] = true
				total++
			}
		}
	}
	if diff := cmp.Diff(1000, total); diff != "" {
		t.Errorf("faults (-want +got):\n%s", diff)
	}
	for _, k := range kinds {
		if byKind[k] < 50 || slices.ContainsFunc(pairs, func(pair string) bool { return !byPair[pair][k] }) {
			t.Errorf("%q comes %d times, want 50 or more, and on every pair", k.name, byKind[k])
		}
	}
}
