package statetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gotrident/go-trident/states"
)

// A flawed store is a sound one of two shards, with a part that a test may replace at each place where stores go wrong.
type flawed struct {
	shards [2]states.Memory
	writer sync.Mutex
	gets   atomic.Int64

	info    states.StoreInfo
	context func(context.Context) context.Context
	shard   func(int) int
	key     func(states.Key) states.Key
	guards  func([]states.Guard) []states.Guard
	holds   func(found, wanted []byte) bool
	// steps cuts a write into parts that others can see one by one.
	steps    func([]states.Put) [][]states.Put
	put      func(states.Put) states.Put
	got      func([][]byte) [][]byte
	page     func([]string) []string
	conflict error
	unlocked bool
	// pause runs before each step, so that a race is lost for certain.
	pause func(context.Context)
}

func same[T any](value T) T { return value }

func sound() *flawed {
	return &flawed{
		info:    states.StoreInfo{Name: "flawed", Shards: 2, Atomic: true},
		context: same[context.Context], shard: same[int], key: same[states.Key], guards: same[[]states.Guard],
		put: same[states.Put], got: same[[][]byte], page: same[[]string], holds: bytes.Equal, conflict: states.ErrConflict,
		steps: func(puts []states.Put) [][]states.Put { return [][]states.Put{puts} },
		pause: func(context.Context) { runtime.Gosched() },
	}
}

// checkThenWrite sleeps on the bubble's clock, which moves once every racer has checked its guards.
func checkThenWrite(f *flawed) {
	f.unlocked, f.pause = true, func(context.Context) { time.Sleep(time.Second) }
}

// awaitReaders lets at least one reader look from start to end.
func (f *flawed) awaitReaders(ctx context.Context) {
	for enough := f.gets.Load() + 10*racers; f.gets.Load() < enough && ctx.Err() == nil; {
		runtime.Gosched()
	}
}

func oneByOne(puts []states.Put) [][]states.Put { return slices.Collect(slices.Chunk(puts, 1)) }

func each[T any](values []T, change func(T) T) (changed []T) {
	for _, value := range values {
		changed = append(changed, change(value))
	}
	return changed
}

func (f *flawed) Info() states.StoreInfo { return f.info }

func (f *flawed) Get(ctx context.Context, shard int, keys []states.Key) ([][]byte, error) {
	f.gets.Add(1)
	values, err := f.shards[f.shard(shard)].Get(f.context(ctx), 0, each(keys, f.key))
	return f.got(values), err
}

func (f *flawed) Write(ctx context.Context, shard int, guards []states.Guard, puts []states.Put) error {
	if !f.unlocked {
		f.writer.Lock()
		defer f.writer.Unlock()
	}
	ctx, memory := f.context(ctx), &f.shards[f.shard(shard)]
	for _, guard := range f.guards(guards) {
		found, err := memory.Get(ctx, 0, []states.Key{f.key(guard.Key)})
		if err != nil {
			return err
		}
		if !f.holds(found[0], guard.Value) {
			return f.conflict
		}
	}
	for _, step := range f.steps(puts) {
		f.pause(ctx)
		step = each(step, func(put states.Put) states.Put { put.Key = f.key(put.Key); return f.put(put) })
		if err := memory.Write(ctx, 0, nil, step); err != nil {
			return err
		}
	}
	return nil
}

func (f *flawed) Scan(ctx context.Context, shard int, space string) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		for page, err := range f.shards[f.shard(shard)].Scan(f.context(ctx), 0, space) {
			if !yield(f.page(page), err) {
				return
			}
		}
	}
}

func TestSoundStoresPass(t *testing.T) {
	t.Run("Atomic", func(t *testing.T) { Run(t, func(*testing.T) states.Store { return sound() }) })
	t.Run("NeitherAtomicNorScanner", func(t *testing.T) {
		Run(t, func(*testing.T) states.Store {
			f := sound()
			f.info.Atomic, f.steps = false, oneByOne
			return struct{ states.Store }{f}
		})
	})
}

type flaw struct {
	rule, name string
	finding    string // part of what the rule must say
	apply      func(*flawed)
}

func renaming(change func(string) string) func(*flawed) {
	return func(f *flawed) {
		f.key = func(key states.Key) states.Key { return states.Key{Space: key.Space, Name: change(key.Name)} }
	}
}

func putting(change func(*states.Put)) func(*flawed) {
	return func(f *flawed) { f.put = func(put states.Put) states.Put { change(&put); return put } }
}

func flaws() []flaw {
	return []flaw{
		{"Info", "has no name", "want a name", func(f *flawed) { f.info.Name = "" }},
		{"Info", "refuses its settings", "no address", func(f *flawed) { f.info.Err = errors.New("no address") }},
		{"Values", "leaves out misses", "gave 0 values", func(f *flawed) {
			f.got = func(values [][]byte) [][]byte {
				return slices.DeleteFunc(values, func(value []byte) bool { return value == nil })
			}
		}},
		{"Values", "gives a miss as empty", "want absent", func(f *flawed) {
			f.got = func(values [][]byte) [][]byte {
				return each(values, func(value []byte) []byte { return append([]byte{}, value...) })
			}
		}},
		{"Values", "keeps only text", ":bytes", putting(func(put *states.Put) { put.Value = bytes.ToValidUTF8(put.Value, nil) })},
		{"Delete", "ignores deletes", "after a delete", putting(func(put *states.Put) {
			if put.Value == nil {
				put.Key.Space = "nowhere"
			}
		})},
		{"Guards", "checks the first guard only", "guard 2 of 3", func(f *flawed) {
			f.guards = func(guards []states.Guard) []states.Guard { return guards[:1] }
		}},
		{"Guards", "takes nil for any value", "wanting absent", func(f *flawed) {
			f.holds = func(found, wanted []byte) bool { return wanted == nil || bytes.Equal(found, wanted) }
		}},
		{"Guards", "compares a prefix", `wanting "on"`, func(f *flawed) {
			f.holds = func(found, wanted []byte) bool {
				return (found == nil) == (wanted == nil) && bytes.HasPrefix(found, wanted)
			}
		}},
		{"Guards", "takes a conflict for an outage", "want ErrConflict", func(f *flawed) {
			f.conflict = errors.Join(states.ErrConflict, states.ErrUnavailable)
		}},
		{"Names", "folds case", `:a"`, renaming(strings.ToLower)},
		{"Names", "cuts long names", "(2 bytes), want", renaming(func(name string) string { return name[:min(len(name), 250)] })},
		{"Names", "escapes carelessly", `:a b"`, renaming(strings.NewReplacer(" ", "%20").Replace)},
		{"Spaces", "joins space and name", `:a"`, func(f *flawed) {
			f.key = func(key states.Key) states.Key { return states.Key{Name: key.Space + key.Name} }
		}},
		{"Shards", "ignores the shard", "of shard 1", func(f *flawed) { f.shard = func(int) int { return 0 } }},
		{"LargeWrites", "drops puts past a limit", "is absent", func(f *flawed) {
			f.steps = func(puts []states.Put) [][]states.Put { return [][]states.Put{puts[:min(len(puts), 4096)]} }
		}},
		{"LargeWrites", "cuts long values", ":large", putting(func(put *states.Put) { put.Value = put.Value[:min(len(put.Value), 512<<10)] })},
		{"Buffers", "reorders the caller's puts", "changed its arguments", func(f *flawed) {
			f.steps = func(puts []states.Put) [][]states.Put { slices.Reverse(puts); return [][]states.Put{puts} }
		}},
		{"Buffers", "reuses what it has returned", "changed to", func(f *flawed) {
			buffer := make([]byte, 0, 64)
			f.got = func(values [][]byte) [][]byte { return [][]byte{append(buffer, values[0]...)} }
		}},
		{"Cancel", "ignores the context", "want context.Canceled", func(f *flawed) { f.context = context.WithoutCancel }},
		{"TTL", "never expires", "after a TTL", putting(func(put *states.Put) { put.TTL = 0 })},
		{"TTL", "rounds down to never", ":tiny", putting(func(put *states.Put) { put.TTL = put.TTL.Truncate(time.Millisecond) })},
		{"TTL", "takes a long TTL for a date", ":months", putting(func(put *states.Put) {
			if put.TTL > 30*24*time.Hour {
				put.TTL = 1
			}
		})},
		{"Scan", "skips the end of a full page", "missed", func(f *flawed) {
			f.page = func(page []string) []string { return page[:min(len(page), 1000)] }
		}},
		{"Scan", "leaves a prefix on", "not in it", func(f *flawed) {
			f.page = func(page []string) []string { return each(page, func(name string) string { return ":" + name }) }
		}},
		{"LostUpdates", "checks and then writes", "after concurrent guarded increments", checkThenWrite},
		{"LostUpdates", "reports false conflicts", "still holds", func(f *flawed) { f.holds = func(_, _ []byte) bool { return false } }},
		{"OneCreator", "checks and then writes", "want one success", checkThenWrite},
		{"PutOrder", "writes backwards", "which it lists earlier", func(f *flawed) {
			f.info.Atomic, f.pause = false, f.awaitReaders
			f.steps = func(puts []states.Put) [][]states.Put {
				steps := oneByOne(puts)
				slices.Reverse(steps)
				return steps
			}
		}},
		{"Atomicity", "writes key by key", "parts of different writes", func(f *flawed) { f.steps, f.pause = oneByOne, f.awaitReaders }},
	}
}

func TestEachRuleCatchesItsFlaws(t *testing.T) {
	for _, rule := range rules() {
		own := slices.DeleteFunc(flaws(), func(f flaw) bool { return f.rule != rule.name })
		if len(own) == 0 {
			t.Errorf("no flawed store tries the rule %s", rule.name)
		}
		for _, flaw := range own {
			t.Run(rule.name+"/"+flaw.name, func(t *testing.T) {
				// The bubble's clock spares the wait for a key that never expires.
				synctest.Test(t, func(t *testing.T) {
					store := sound()
					flaw.apply(store)
					err := rule.check(newSubject(t.Context(), store))
					if err == nil || errors.Is(err, errNotDeclared) || !strings.Contains(err.Error(), flaw.finding) {
						t.Errorf("the rule found %s, want a finding that says %q", fmt.Sprint(err), flaw.finding)
					}
				})
			})
		}
	}
}

func TestRunFailsTheTestOfAFlawedStore(t *testing.T) {
	const role = "STATETEST_CHILD"
	if os.Getenv(role) != "" {
		Run(t, func(*testing.T) states.Store {
			f := sound()
			f.shard = func(int) int { return 0 }
			return f
		})
		return
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$/^Shards$")
	child.Env = append(os.Environ(), role+"=1")
	if out, err := child.CombinedOutput(); err == nil || !bytes.Contains(out, []byte("--- FAIL: "+t.Name()+"/Shards")) {
		t.Errorf("the test ended with %v:\n%s", err, out)
	}
}
