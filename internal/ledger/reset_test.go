package ledger

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/internal/memgroup"
	"github.com/gotrident/go-trident/states"
)

func reset(site Site) error { return resetJob(site, false) }

func resetJob(site Site, partial bool) error {
	r, err := site.PlanReset(ctx, "job", partial)
	if err != nil {
		return err
	}
	return r.Apply(ctx)
}

// A doomedJob has states in two stores and an open batch, beside another job whose names start like its own.
type doomedJob struct {
	home, far *server
	site      Site
	cfg       Config
	owner     *Ledger
	// others is what the stores held before the job.
	others map[string]string
}

func newDoomedJob(t *testing.T) *doomedJob { return doomedJobOn(t, nil) }

// withEachLog runs a test on jobs that have their log in a store, and on jobs that have it in an outbox.
func withEachLog(t *testing.T, test func(t *testing.T, newJob func() *doomedJob)) {
	t.Run("store", func(t *testing.T) { test(t, func() *doomedJob { return newDoomedJob(t) }) })
	t.Run("outbox", func(t *testing.T) {
		test(t, func() *doomedJob { return doomedJobOn(t, new(memgroup.Cluster).Copy("", 1).Log()) })
	})
}

func doomedJobOn(t *testing.T, outbox states.Outbox) *doomedJob {
	j := &doomedJob{home: newServer(2), far: newServer(1)}
	j.site = Site{Stores: []states.Store{j.far, j.home}, Outbox: outbox}
	other := config(j.home, opaque(j.home, "counts2"))
	other.Topology = "job2"
	start(t, other, "a b")
	j.others = j.dump()
	j.cfg = config(j.home, opaque(j.home, "counts"), states.NewMap(j.far, states.Transactional, "far"))
	if outbox != nil {
		j.cfg.Log = outbox
	}
	j.owner = start(t, j.cfg, "a b c d")
	j.home.failWrite("_trident:log")
	if outbox != nil {
		j.far.failWrite("far:")
	}
	wantError(t, count(j.owner, "a e"), errDown, "")
	j.home.around, j.far.around = nil, nil
	return j
}

func (j *doomedJob) dump() map[string]string {
	all := j.far.dump(0)
	for shard := range j.home.shards {
		for key, value := range j.home.dump(shard) {
			all[string(rune('0'+shard))+key] = value
		}
	}
	return all
}

// atCall gives the nth call of either store, from 1, to f.
func (j *doomedJob) atCall(n int, f func(do func() error) error) (reached func() bool) {
	var mu sync.Mutex
	j.home.around = func(_ call, do func() error) error {
		mu.Lock()
		n--
		hit := n == 0
		mu.Unlock()
		if hit {
			return f(do)
		}
		return do()
	}
	j.far.around = j.home.around
	return func() bool {
		j.home.around, j.far.around = nil, nil
		return n <= 0
	}
}

func (j *doomedJob) wantGone(t *testing.T) {
	t.Helper()
	left := j.dump()
	maps.DeleteFunc(left, func(key, _ string) bool {
		return key == "0_trident:log:job:0" || strings.HasSuffix(key, "_trident:reset:job")
	})
	expect.Equal(t, "what the stores hold", j.others, left)
}

func (j *doomedJob) wantCounts(t *testing.T, want string) {
	t.Helper()
	for _, state := range j.cfg.States {
		wantCounts(t, state.Map, want)
	}
}

func TestAResetDeletesTheJobAndStopsItsOwner(t *testing.T) {
	j := newDoomedJob(t)
	takeOver(t, j.owner)
	before := j.dump()
	r, err := j.site.PlanReset(ctx, "job", false)
	must(t, err)
	expect.Equal(t, "the stores after the plan", before, j.dump())
	keys := map[string]int{}
	for _, state := range r.States {
		keys[state.Name] = state.Keys
	}
	expect.Equal(t, "the keys to delete", map[string]int{"counts": 4, "far": 4}, keys)

	must(t, r.Apply(ctx))
	wantError(t, count(j.owner, "a"), states.ErrConflict, "")
	wantError(t, errorOf(j.owner.TakeOver(ctx)), ErrReplaced, "has reset it")
	j.wantGone(t)
	wantError(t, errorOf(j.site.Inspect(ctx, "job")), ErrNotFound, "job")
	start(t, j.cfg, "a f")
	j.wantCounts(t, "a=1 f=1")
}

func TestAResetThatDiesAtAnyCallIsFinishedByTheNext(t *testing.T) {
	withEachLog(t, func(t *testing.T, newJob func() *doomedJob) {
		for _, landed := range []bool{false, true} {
			for n := 1; ; n++ {
				j := newJob()
				reached := j.atCall(n, func(do func() error) error {
					if landed {
						_ = do()
					}
					return errDown
				})
				err := reset(j.site)
				if !reached() {
					must(t, err)
					break
				}
				wantError(t, err, errDown, "")
				_, refusal := ReadLayout(ctx, j.home, "job")
				if refusal != nil {
					wantError(t, refusal, ErrReplaced, "trident reset")
				}
				if err := reset(j.site); refusal == nil && errors.Is(err, ErrNotFound) {
					expect.Equal(t, "whether the last write had landed", true, landed)
				} else {
					must(t, err)
				}
				j.wantGone(t)
				start(t, j.cfg, "a f")
				j.wantCounts(t, "a=1 f=1")
			}
		}
	})
}

func TestAJobThatWorksOnDuringAResetLeavesNothing(t *testing.T) {
	for n := 1; ; n++ {
		j := newDoomedJob(t)
		reached := j.atCall(n, func(do func() error) error {
			if _, err := j.owner.TakeOver(ctx); err == nil {
				_ = count(j.owner, "a e f") // It commits or is refused, by how far the reset is.
			}
			return do()
		})
		must(t, reset(j.site))
		if !reached() {
			break
		}
		j.wantGone(t)
	}
}

func TestAPausedResetCannotHarmTheNextJob(t *testing.T) {
	withEachLog(t, func(t *testing.T, newJob func() *doomedJob) {
		for n := 1; ; n++ {
			j := newJob()
			r, err := j.site.PlanReset(ctx, "job", false)
			must(t, err)
			var next *Ledger
			reached := j.atCall(n, func(do func() error) error {
				must(t, reset(j.site))
				next = start(t, j.cfg, "a f")
				return do()
			})
			err = r.Apply(ctx)
			if !reached() {
				break
			}
			wantError(t, err, ErrChanged, "job")
			must(t, errorOf(ReadLayout(ctx, j.home, "job")))
			must(t, count(next, "a"))
			j.wantCounts(t, "a=2 f=1")
		}
	})
}

// A client that retries a write may have its first try arrive at any later time.
func TestNoWriteOfAResetTakesEffectTwice(t *testing.T) {
	withEachLog(t, func(t *testing.T, newJob func() *doomedJob) {
		j := newJob()
		var sent []func() error
		repeat := func(when string) {
			t.Helper()
			before := j.dump()
			for _, do := range sent {
				_ = do() // No one waits for the reply.
				if expect.Equal(t, "the stores after a repeat "+when, before, j.dump()); t.Failed() {
					t.FailNow()
				}
			}
		}
		j.home.around = func(c call, do func() error) error {
			if c.guards != nil {
				repeat("during the reset")
				sent = append(sent, do)
			}
			return do()
		}
		j.far.around = j.home.around
		must(t, reset(j.site))
		j.home.around, j.far.around = nil, nil
		repeat("after the reset")
		next := start(t, j.cfg, "a f")
		repeat("under the next job")
		must(t, count(next, "a"))
		j.wantCounts(t, "a=2 f=1")
	})
}

func TestAResetNeedsEveryStoreUnlessItIsPartial(t *testing.T) {
	j := newDoomedJob(t)
	site := Site{Stores: []states.Store{j.home}}
	wantError(t, reset(site), ErrPartial, `state "far"`)
	j.far.flush()
	must(t, resetJob(site, true))
	j.wantGone(t)
}

func TestAResetIsTheWayBackFromAnyLostRecord(t *testing.T) {
	for _, key := range slices.Sorted(maps.Keys(newDoomedJob(t).home.dump(0))) {
		j := newDoomedJob(t)
		if _, others := j.others["0"+key]; others || key == "_trident:state:counts" {
			continue // Without its record, nothing ties a state's keys to the job.
		}
		j.home.set(0, key, "")
		must(t, reset(j.site))
		j.wantGone(t)
	}
}
