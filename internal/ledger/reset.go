package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/gotrident/go-trident/states"
)

// ErrPartial says that some of a job is in none of a site's servers.
var ErrPartial = errors.New("part of the job is out of reach")

// A resetMark in a layout keeps every process from starting the job.
type resetMark struct {
	ID string `json:"id"`
	// Outbox says that the job has logs in one, which a later reset must be given too.
	Outbox bool `json:"outbox,omitempty"`
	// Emptied says that the values are gone, so that a state's record may be.
	Emptied bool `json:"emptied,omitempty"`
}

func resetting(topology string) error {
	return fmt.Errorf("%w %q, and is resetting it: start it again afterwards, and if `trident reset` was cut short, repeat that", ErrReplaced, topology)
}

// A Reset deletes a job, so that its next run starts from nothing. It may stop at any point and be planned again:
//
//  1. The layout is marked, after which no process starts the job.
//  2. Each shard's token is taken, after which no write of an earlier reset lands. See [resetShard].
//  3. Each log is marked, after which no owner commits or takes over.
//  4. The marks and heads go, after which no owner writes a value and no reader sees one. Then the values go.
//  5. The logs go, then the states' records, which a repeat needs to find the values, and last the layout.
//
// The first lane keeps an empty log with a new job id. Without it, an owner that had yet to commit would make its own.
type Reset struct {
	Job    *Report
	States []Doomed

	site Site
	mark resetMark
	// jobData is the home's job record as it was planned on. It tells the job from a later one of its name.
	jobData []byte
	shards  []*resetShard
	// inOutbox has the lanes whose logs are there.
	inOutbox []Place
}

// Doomed is a state that a reset deletes.
type Doomed struct {
	Name, Inherited string
	// Keys is about how many it has.
	Keys int

	store states.Store
	space string
}

// PlanReset finds all that a job has stored, and writes nothing. Unless partial is set, it fails with [ErrPartial] if it
// knows of more, and refuses a layout that is damaged. Other damage does not stop it, except in the record of a state.
func (s Site) PlanReset(ctx context.Context, topology string, partial bool) (*Reset, error) {
	// The tokens come first, so that a reset which ends while the job is read voids this plan.
	id := newID()
	shards, err := s.readTokens(ctx, topology, id)
	if err != nil {
		return nil, err
	}
	job, err := s.inspect(ctx, topology)
	if err != nil {
		return nil, err
	}
	if job.badLayout != nil && !partial {
		return nil, incompatible("key %q is damaged, so the job's lanes are unknown, and those with logs in Kafka cannot be stopped: "+
			"stop every copy of the job, and repeat this with all its servers and --partial", layoutKey(topology))
	}
	r := &Reset{Job: job, site: s, shards: shards, mark: resetMark{ID: id, Emptied: job.layout.Reset.Emptied}}
	if job.home != nil {
		if r.jobData, err = getOne(ctx, job.home, 0, jobKey(topology)); err != nil {
			return nil, err
		}
	}
	missing, err := r.findLogs(ctx)
	if err != nil {
		return nil, err
	}
	for _, state := range job.States {
		if !state.Found && !job.layout.Reset.Emptied {
			missing = cmp.Or(missing, fmt.Sprintf("state %q is in none of the stores given", state.Name))
		}
	}
	if missing != "" && !partial {
		return nil, fmt.Errorf("%w: %s", ErrPartial, missing)
	}
	if r.States, err = r.findStates(ctx); err != nil {
		return nil, err
	}
	for i := range r.States {
		state := &r.States[i]
		for page, err := range List(ctx, state.store, state.space) {
			if err != nil {
				return nil, err
			}
			state.Keys += len(page.Names)
		}
	}
	return r, nil
}

// findLogs fills inOutbox, and names a log that should be there and is not.
func (r *Reset) findLogs(ctx context.Context) (missing string, err error) {
	y, home := r.Job.layout, r.Job.home
	var wanted []Place
	for i, input := range y.Inputs {
		if input.Outbox {
			wanted = append(wanted, y.Places(i)...)
		}
	}
	if y.ID != firstID && r.jobData == nil {
		// A job that began in an outbox has a closed log there, which its next first run would find.
		wanted = append(wanted, Place{Layout: FirstLayout(y.topology, home)})
	}
	if r.mark.Outbox = len(wanted) > 0; r.Job.Resetting {
		r.mark.Outbox = y.Reset.Outbox
	}
	if !r.mark.Outbox {
		return "", nil
	}
	if r.site.Outbox == nil {
		return "it has a batch log in Kafka", nil
	}
	for _, at := range wanted {
		switch log, err := at.peekLog(ctx, r.site.Outbox); {
		case isDamage(err), log != nil && (log.Job == r.Job.id || log.Resetting):
			r.inOutbox = append(r.inOutbox, at)
		case err != nil:
			return "", err
		case !r.Job.Resetting:
			missing = fmt.Sprintf("the log topic does not have its log %q", at.lane(y.topology))
		}
	}
	return missing, nil
}

// findStates goes by the records, which also name states that no log knows.
func (r *Reset) findStates(ctx context.Context) (all []Doomed, err error) {
	for _, store := range r.site.Stores {
		names, err := recordNames(ctx, store, 0)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			sort, state := splitRecord(name)
			if sort != "state" {
				continue
			}
			record, _, err := readState(ctx, store, state)
			if err != nil && !errors.Is(err, ErrIncompatible) { // That may be any job's.
				return nil, err
			}
			if record != nil && record.Topology == r.Job.Topology {
				all = append(all, Doomed{Name: state, Inherited: record.Inherited, store: store, space: cmp.Or(record.Space, state)})
			}
		}
	}
	return all, nil
}

// Apply fails with [ErrChanged] if the job has moved or been made again, or another reset has begun, since this one was planned.
func (r *Reset) Apply(ctx context.Context) error {
	steps := []func(context.Context) error{r.markLayout, r.takeTokens, r.fenceLogs, r.deleteHeads, r.deleteValues, r.deleteLogs, r.deleteRecords}
	for _, step := range steps {
		if err := step(ctx); errors.Is(err, states.ErrConflict) {
			return fmt.Errorf("job %q: %w", r.Job.Topology, ErrChanged)
		} else if err != nil {
			return err
		}
	}
	return nil
}
