package ledger

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/states"
)

var junk = []string{"\xffjunk", `{"format":1,"job":"8f`, "{}", "null", `{"format":1,"txid":"x","inputs":7}`}

// setLog changes the first lane's log behind the job's back, wherever it is.
func (j *doomedJob) setLog(t *testing.T, value string) {
	t.Helper()
	log := j.cfg.Log
	if j.site.Outbox != nil {
		session := j.site.Outbox.Open("job:0")
		defer session.Close()
		must(t, session.Claim(ctx))
		log = session
	}
	must(t, log.Write(ctx, 0, always, []states.Put{{Key: lane("job:0").log(), Value: []byte(value)}}))
}

// move closes the first lane, and gives the job another with its log at home.
func (j *doomedJob) move(t *testing.T) {
	t.Helper()
	takeOver(t, j.owner)
	standing, err := j.owner.Seal(ctx)
	must(t, err)
	first, cfg := FirstLayout("job", j.cfg.Log), j.cfg
	next := first.Next(Aim{}, "", []Input{InputWithLog(j.home)})
	cfg.Log, cfg.Place = j.home, next.Places(0)[0]
	must(t, New(cfg).Seed(ctx, standing))
	must(t, first.Replace(ctx, j.home, next))
	j.owner = start(t, cfg, "b")
}

func (j *doomedJob) wantFreshStart(t *testing.T) {
	t.Helper()
	j.wantGone(t)
	start(t, j.cfg, "a f")
	j.wantCounts(t, "a=1 f=1")
}

func TestAResetGetsPastADamagedLog(t *testing.T) {
	withEachLog(t, func(t *testing.T, newJob func() *doomedJob) {
		for _, value := range junk {
			j := newJob()
			j.setLog(t, value)
			wantError(t, errorOf(New(j.cfg).TakeOver(ctx)), ErrIncompatible, "trident reset")
			wantError(t, errorOf(j.site.Inspect(ctx, "job")), ErrIncompatible, "_trident:log:job:0")
			// The marks still name the states.
			wantError(t, reset(Site{Stores: []states.Store{j.home}, Outbox: j.site.Outbox}), ErrPartial, `state "far"`)
			must(t, reset(j.site))
			j.wantFreshStart(t)
		}
	})
}

func TestAResetGetsPastDamageInEveryRecordButThoseOfStates(t *testing.T) {
	withEachLog(t, func(t *testing.T, newJob func() *doomedJob) {
		j := newJob()
		j.setLog(t, "junk")
		for _, s := range []*server{j.home, j.far} {
			for shard := range s.shards {
				for _, key := range slices.Collect(maps.Keys(s.dump(shard))) {
					if record, owner := splitRecord(strings.TrimPrefix(key, "_trident:")); owner == "job" && record != "state" {
						s.set(shard, key, "junk")
					}
				}
			}
		}
		must(t, reset(j.site))
		j.wantFreshStart(t)
	})
}

func TestAResetGetsPastADamagedLayoutIfItIsPartial(t *testing.T) {
	withEachLog(t, func(t *testing.T, newJob func() *doomedJob) {
		// Each of these resets dies at its nth call, and is repeated.
		for n := 1; ; n++ {
			j := newJob()
			j.move(t)
			j.home.set(0, "_trident:layout:job", junk[n%len(junk)])
			wantError(t, errorOf(ReadLayout(ctx, j.home, "job")), ErrIncompatible, "trident reset")
			wantError(t, errorOf(j.site.Inspect(ctx, "job")), ErrIncompatible, "_trident:layout:job")
			wantError(t, reset(j.site), ErrIncompatible, "stop every copy of the job, and repeat this with all its servers and --partial")
			reached := j.atCall(n, func(func() error) error { return errDown })
			err := resetJob(j.site, true)
			died := reached()
			if died {
				wantError(t, err, errDown, "")
				err = resetJob(j.site, true)
			}
			must(t, err)
			wantError(t, count(j.owner, "a"), states.ErrConflict, "")
			if j.wantFreshStart(t); !died {
				break
			}
		}
	})
}

func TestALayoutThatContradictsItselfIsDamaged(t *testing.T) {
	s := newServer(1)
	for value, want := range map[string]string{
		`{"format":1}`: "lists no lanes",
		`{"format":1,"aim":{"group":"g"},"inputs":[{}]}`: "neither in the group that it aims at nor moving there",
	} {
		s.set(0, "_trident:layout:job", value)
		wantError(t, errorOf(ReadLayout(ctx, s, "job")), ErrIncompatible, want)
		must(t, resetJob(Site{Stores: []states.Store{s}}, true))
	}
}

func TestAResetSaysWhatToDoWithADamagedStateRecord(t *testing.T) {
	j := newDoomedJob(t)
	j.far.set(0, "_trident:state:far", "junk")
	wantError(t, resetJob(j.site, true), ErrIncompatible, "delete it and those values by hand, and run `trident reset --partial`")
	for _, key := range []string{"_trident:state:far", "far:a", "far:b", "far:c", "far:d", "far:e"} {
		j.far.set(0, key, "")
	}
	must(t, resetJob(j.site, true))
	j.wantFreshStart(t)
}

func TestAResetLeavesANewerFormatAlone(t *testing.T) {
	for _, key := range []string{"_trident:layout:job", "_trident:log:job:0", "_trident:state:counts"} {
		j := newDoomedJob(t)
		j.home.set(0, key, `{"format":2,"job":[]}`)
		before := j.dump()
		wantError(t, resetJob(j.site, true), ErrIncompatible, "has the stored format 2")
		expect.Equal(t, "the stores", before, j.dump())
	}
}
