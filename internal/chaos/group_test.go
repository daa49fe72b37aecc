//go:build chaos

package chaos

import (
	"errors"
	"flag"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/gotrident/go-trident/internal/testenv"
)

var (
	groupFaults = flag.Int("group-faults", 30, "about how many faults TestGroup makes")
	handOvers   = flag.Int("hand-overs", 5, "how many hand-overs after kill -9 TestGroup times, beside four times as many clean ones")
)

const (
	// groupRound is the most faults of one group, which starts with two partitions and so can gain two.
	groupRound, firstWidth = 100, 2
	// waveSize is the number of faults between two checks of every key.
	waveSize = 25
	// Few lanes and a short session let the faults come faster.
	faultLanes   = 4
	faultSession = 2 * time.Second
)

func TestGroup(t *testing.T) {
	program, f := testenv.Build(t, "worker"), startFarm(t)
	t.Run("faults", func(t *testing.T) { f.playFaults(t, program) })
	t.Run("hand-over", func(t *testing.T) { f.timeHandOvers(t, program) })
	t.Run("broken", f.catchBroken)
}

func (f *farm) startForFaults(t *testing.T, seed uint64, program, pair string, width int) *fleet {
	return f.startFleet(t, seed, program, faultLanes, width, "-pair", pair, fmt.Sprint("-lanes=", faultLanes), fmt.Sprint("-session=", faultSession))
}

// dealGroup spreads each kind of fault evenly over the rounds.
func dealGroup(total int, random *rand.Rand) [][]*groupKind {
	rounds, next := make([][]*groupKind, (total+groupRound-1)/groupRound), 0
	for _, k := range groupKinds {
		for i := 0; total > 0 && i < max(1, k.share*total/300); i++ {
			rounds[next], next = append(rounds[next], k), (next+1)%len(rounds)
		}
	}
	for _, deck := range rounds {
		random.Shuffle(len(deck), func(a, b int) { deck[a], deck[b] = deck[b], deck[a] })
	}
	return rounds
}

func (f *farm) playFaults(t *testing.T, program string) {
	random, start := rand.New(rand.NewPCG(*seed, 0)), time.Now()
	var blows []*blow
	var checks, queries, records int64
	for i, deck := range dealGroup(*groupFaults, random) {
		pair, seed := pairs[(*seed+uint64(i))%uint64(len(pairs))], random.Uint64()
		passed := t.Run(fmt.Sprintf("%d-%s", i+1, strings.ReplaceAll(pair, "/", "-")), func(t *testing.T) {
			g := f.startForFaults(t, seed, program, pair, firstWidth)
			for wave := range slices.Chunk(deck, waveSize) {
				began := time.Now()
				struck := g.play(wave)
				ended := time.Now()
				g.must(g.verify())
				blows, checks = append(blows, struck...), checks+1
				t.Logf("%d faults in %v, and every key was right %v later; no lane went more than %v without a commit",
					len(wave), ended.Sub(began).Round(time.Second), time.Since(ended).Round(time.Second/10), g.commits.takeGap().Round(time.Second/10))
			}
			g.awaitCalm() // Every copy is back.
			g.must(g.verify())
			queries, records = queries+g.queries.Load(), records+g.load.width.Load()*g.load.sent.Load()
		})
		if !passed {
			break // A server may be down.
		}
	}
	fmt.Printf("\n-group-faults=%d -seed=%d took %v: %d records, %d checks of every key, %d queries checked\n\n",
		*groupFaults, *seed, time.Since(start).Round(time.Second), records, checks, queries)
	printBlows(t, blows)
}

// play strikes each fault as soon as its target is free, and returns once all are over or an answer is wrong.
func (g *fleet) play(deck []*groupKind) (struck []*blow) {
	type running struct {
		*blow
		next func() (string, bool)
	}
	var active []running
	deck = slices.Clone(deck)
	for ticks := time.Tick(pollEvery); len(deck)+len(active) > 0 && g.wrong.Load() == nil; <-ticks {
		free, busy := slices.Clone(g.seats[:]), map[target]bool{}
		for _, b := range active {
			free, busy[b.kind.target] = slices.DeleteFunc(free, func(s *seat) bool { return s == b.seat }), true
		}
		// One copy is always left in peace, or the group might never commit, and the faults would hit nothing.
		busy[aCopy] = len(free) == 1
		// The servers' faults keep their places in the deck, so that they spread over the copies'.
		if at := slices.IndexFunc(deck, func(k *groupKind) bool { return !busy[k.target] }); at >= 0 && (at == 0 || deck[at].target == aCopy) {
			b := &blow{fleet: g, kind: deck[at], began: time.Now()}
			if b.kind.target == aCopy {
				b.seat = free[g.random.IntN(len(free))]
			}
			next, stop := iter.Pull(func(yield func(string) bool) { b.yield = yield; b.kind.strike(b) })
			defer stop()
			deck, active, struck = slices.Delete(deck, at, at+1), append(active, running{b, next}), append(struck, b)
		}
		for _, s := range g.seats {
			g.requireAlive(s)
		}
		several := len(active) > 1
		active = slices.DeleteFunc(active, func(b running) bool {
			what, more := b.next()
			b.overlaps, b.took = b.overlaps || several, time.Since(b.began)
			if more && time.Now().After(b.due) {
				g.hung(fmt.Sprintf("%s, in the fault %q", what, b.kind.name))
			}
			return !more
		})
	}
	return struck
}

// printBlows writes a table in Markdown, of the faults after which every key was right.
func printBlows(t *testing.T, blows []*blow) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 1, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "| Fault\t| Faults, then exact\t| In a commit\t| Beside another\t| Median length, s\t| Longest, s\t|\n|---\t|--:\t|--:\t|--:\t|--:\t|--:\t|")
	line := func(name string, of func(*blow) bool) (faults, inCommit int) {
		var overlaps int
		var lengths []time.Duration
		for _, b := range blows {
			if !of(b) {
				continue
			}
			if lengths = append(lengths, b.took); b.inCommit {
				inCommit++
			}
			if b.overlaps {
				overlaps++
			}
		}
		if slices.Sort(lengths); len(lengths) > 0 {
			fmt.Fprintf(table, "| %s\t| %d\t| %d\t| %d\t| %.1f\t| %.1f\t|\n", name, len(lengths), inCommit, overlaps, lengths[len(lengths)/2].Seconds(), slices.Max(lengths).Seconds())
		}
		return len(lengths), inCommit
	}
	for _, k := range groupKinds {
		line(k.name, func(b *blow) bool { return b.kind == k })
	}
	if faults, inCommit := line("all", func(*blow) bool { return true }); faults >= 20 && inCommit < faults/4 {
		t.Errorf("only %d of %d faults hit a commit, which proves too little", inCommit, faults)
	}
}

// timeHandOvers prints how long all the lanes of a copy take to commit in others, with the default settings. It requires
// only that they do: the times are the machine's too.
func (f *farm) timeHandOvers(t *testing.T, program string) {
	const defaultLanes = 8
	g := f.startFleet(t, *seed, program, defaultLanes, partitions, "-pair", "opaque/opaque")
	table := "\n| Hand-over after | Times | Median, s | Longest, s |\n|---|--:|--:|--:|\n"
	for _, way := range []struct {
		name  string
		end   func(*testenv.Program)
		times int
	}{{"clean stop", (*testenv.Program).Terminate, 4 * *handOvers}, {"kill -9", (*testenv.Program).Kill, *handOvers}} {
		var times []time.Duration
		for i := range way.times {
			s := g.seats[i%copies]
			m, start := s.copy.Swap(nil), time.Now()
			way.end(m.Program)
			g.await("the lanes to commit elsewhere", func() bool { return len(g.commits.lanesOf(m, time.Time{})) == 0 })
			times = append(times, time.Since(start))
			t.Logf("%s at %s: %v", way.name, start.Format("15:04:05.000"), times[i])
			g.start(s)
			g.awaitCalm()
		}
		if slices.Sort(times); len(times) > 0 {
			table += fmt.Sprintf("| %s | %d | %.1f | %.1f |\n", way.name, len(times), times[len(times)/2].Seconds(), slices.Max(times).Seconds())
		}
	}
	g.must(g.verify())
	fmt.Println(table)
}

// catchBroken shows that the checks can fail. Each variant is right until a fault strikes.
func (f *farm) catchBroken(t *testing.T) {
	for name, c := range map[string]struct {
		patch  patch
		strike func(*blow)
	}{
		"a lane does not undo": {noUndo, func(b *blow) {
			// Messages pile up behind a write, so that the batch which fails has more than its replay.
			first := b.aim(b.toRedis, writesKeys, 0)
			b.linger(time.Second)
			first.Open()
			gate := b.aim(b.toRedis, writesKeys, 0)
			b.copy.Swap(nil).Kill()
			gate.Open()
			b.start(b.seat, "-batch=1")
		}},
		"a lane reads aborted messages": {readsAborted, killCopy},
	} {
		t.Run(name, func(t *testing.T) {
			g := f.startForFaults(t, *seed, c.patch.build(t, "worker"), "opaque/opaque", partitions)
			if err := g.verify(); err != nil {
				t.Fatalf("with no fault: %v", err)
			}
			var err error
			for try := 0; try < 15 && err == nil; try++ {
				g.play(slices.Repeat([]*groupKind{{name: name, strike: c.strike}}, 4))
				err = g.verify()
			}
			if !errors.Is(err, errWrong) {
				t.Fatalf("the check gives %v, want a wrong count", err)
			}
			t.Log(err)
		})
	}
}

var readsAborted = patch{"internal/kafkawire/fetch.go", "if f.Uncommitted {", "if true {"}
