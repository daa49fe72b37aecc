package ledger

import (
	"testing"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/states"
)

// closedLane gives a planter for the sealed lane of a job that has counted a and b.
func closedLane(t *testing.T) (*server, Config, *Planter) {
	s := newServer(1)
	cfg := config(s, opaque(s, "counts"))
	standing, err := start(t, cfg, "a b").Seal(ctx)
	must(t, err)
	return s, cfg, NewPlanter(cfg.States[0].Map, FirstLayout("job", s).Places(0), standing)
}

func TestAMoveCannotDeleteTheKeysOfTheJobAfterAReset(t *testing.T) {
	for name, paused := range map[string]func(call) bool{
		"paused before its read":  func(call) bool { return true },
		"paused before its write": func(c call) bool { return c.writes("counts:") },
	} {
		t.Run(name, func(t *testing.T) {
			s, cfg, planter := closedLane(t)
			s.before(paused, func() error {
				must(t, reset(Site{Stores: []states.Store{s}}))
				start(t, cfg, "a")
				return nil
			})
			wantError(t, planter.Uproot(ctx, []string{"a"}), ErrReplaced, "_trident:head:job:0")
			wantCounts(t, cfg.States[0].Map, "a=1")
		})
	}
}

func TestAMoveDeletesKeysOfALaneThatIsClosedAgain(t *testing.T) {
	s, cfg, planter := closedLane(t)
	s.before(func(c call) bool { return c.writes("counts:") }, func() error {
		cfg.Closing = true
		start(t, cfg)
		return nil
	})
	must(t, planter.Uproot(ctx, []string{"a", "a"}))
	left := s.dump(0)
	expect.Equal(t, "the keys", []string{"", "[1,1,null]"}, []string{left["counts:a"], left["counts:b"]})
}

func TestAPlanterReadsTheHeadsOnce(t *testing.T) {
	s, _, planter := closedLane(t)
	calls := s.record()
	for _, key := range []string{"c", "d"} {
		must(t, planter.Plant(ctx, map[string][]byte{key: []byte("7")}))
	}
	expect.Equal(t, "the number of calls", 3, len(*calls))
	expect.Equal(t, "the key", "[1,7,null]", s.dump(0)["counts:d"])
}
