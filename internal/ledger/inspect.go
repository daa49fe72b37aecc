package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gotrident/go-trident/states"
)

// ErrNotFound says that a site has no job or state of a name.
var ErrNotFound = errors.New("not found")

// A Site is the servers that a tool has been given, to work on jobs whose topologies it does not have.
type Site struct {
	// Stores are atomic, and can be scanned.
	Stores []states.Store
	// Outbox may be nil.
	Outbox states.Outbox
}

// A Report is what a site says of a job. Its parts are read one after another.
type Report struct {
	Topology string
	// Group is empty if the job runs alone.
	Group             string
	Moving, Resetting bool
	Lanes             []LaneReport
	States            []StateReport

	layout *Layout
	// home has the layout or the job record, and is nil for a job that has always had its log in an outbox.
	home states.Store
	id   string
	// badLayout and badLog are the errors of damaged records that the report has done without. The second may be a mark's.
	badLayout, badLog error
}

// passOver notes a damaged log or mark, and returns any other error.
func (r *Report) passOver(err error) error {
	if !isDamage(err) {
		return err
	}
	r.badLog = cmp.Or(r.badLog, err)
	return nil
}

// A LaneReport is one lane's log. If that was not found, it has what the lane's mark tells.
type LaneReport struct {
	// Name and Input are empty if the job runs alone.
	Name, Input, Partition string
	// Log is the sort of store that has the log, and Outbox says that it is not the job's home.
	Log    string
	Outbox bool
	Found  bool
	// Member is the last to have taken the lane over, and may have ended since.
	Member string
	Epoch  int64
	TxID   int64
	At     time.Time
	// Open says that the next batch has been announced, and will be replayed if it does not commit.
	Open    bool
	Streams Streams
}

// A StateReport is one state that a job has, or has had.
type StateReport struct {
	Name string
	// Found says that one of the site's stores has the state's record, which has the members from Shape on.
	Found bool
	// Left says that the state is no longer in the topology.
	Left      bool
	Shape     Shape
	Inherited string
	Began     Streams
}

// Jobs lists the topologies that the stores have records of. It scans them.
func (s Site) Jobs(ctx context.Context) ([]string, error) {
	found := map[string]bool{}
	for _, store := range s.Stores {
		names, err := recordNames(ctx, store, 0)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if record, topology := splitRecord(name); record == "job" || record == "layout" || record == "mark" {
				found[topology] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(found)), nil
}

func recordNames(ctx context.Context, store states.Store, shard int) (all []string, err error) {
	for names, err := range listShard(ctx, store, shard, space) {
		if err != nil {
			return nil, err
		}
		all = append(all, names...)
	}
	return slices.Compact(slices.Sorted(slices.Values(all))), nil
}

// splitRecord gives a record's sort, and whose it is: a topology's, or for a state record the state's.
func splitRecord(name string) (record, owner string) {
	record, rest, _ := strings.Cut(name, ":")
	owner, _, _ = strings.Cut(rest, ":")
	return record, owner
}

// Inspect describes a job, whether it runs or not. It writes nothing, and fences no one.
func (s Site) Inspect(ctx context.Context, topology string) (*Report, error) {
	r, err := s.inspect(ctx, topology)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(r.badLayout, r.badLog); err != nil {
		return nil, err
	}
	return r, nil
}

// inspect goes on past a layout, a log or a mark that is damaged, as it would if that were lost.
func (s Site) inspect(ctx context.Context, topology string) (*Report, error) {
	r, err := s.locate(ctx, topology)
	if err != nil {
		return nil, err
	}
	y := r.layout
	r.Group, r.Moving, r.Resetting = y.Group, y.Moving, y.Reset.ID != ""
	entries, traced := map[string]stateEntry{}, r.home != nil
	for name, entry := range y.Seed.States {
		entry.Left = leftForGood // unless a lane has it
		entries[name] = entry
	}
	for i, input := range y.Inputs {
		for name := range input.States {
			entries[name] = stateEntry{}
		}
		for _, at := range y.Places(i) {
			log, found, err := s.readLane(ctx, r, at)
			if err != nil {
				return nil, err
			}
			traced, r.id = traced || log.Job != "", cmp.Or(r.id, log.Job)
			maps.Copy(entries, log.States)
			lane := LaneReport{
				Name: at.String(), Input: input.Name, Log: input.Log, Outbox: input.Outbox, Found: found, Member: log.Member,
				Epoch: log.Epoch.N, TxID: log.TxID, At: timeOf(log.At), Open: log.Open != nil, Streams: log.Streams,
			}
			if at.Partition < len(input.Partitions) {
				lane.Partition = input.Partitions[at.Partition]
			}
			r.Lanes = append(r.Lanes, lane)
		}
	}
	if !traced && r.badLog == nil {
		return nil, fmt.Errorf("job %q: %w", topology, ErrNotFound)
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		state := StateReport{Name: name, Left: entries[name].Left != 0}
		for _, store := range s.Stores {
			record, data, err := readState(ctx, store, name)
			if isDamage(err) {
				return nil, incompatible("key %q holds %.60q, which does not say where state %q has its values: restore it, "+
					"or delete it and those values by hand, and run `trident reset --partial`", stateKey(name), data, name)
			} else if err != nil {
				return nil, err
			}
			if record != nil && record.Topology == topology && (r.id == "" || record.Job == r.id) {
				state.Found, state.Shape, state.Inherited, state.Began = true, record.Shape, record.Inherited, record.Began
			}
		}
		r.States = append(r.States, state)
	}
	return r, nil
}

// locate begins a report with the job's layout.
func (s Site) locate(ctx context.Context, topology string) (*Report, error) {
	if topology == "" || strings.ContainsAny(topology, ":{}") {
		return nil, fmt.Errorf("job %q: %w: a topology's name is not empty, and has no colon or brace", topology, ErrNotFound)
	}
	for _, store := range s.Stores {
		if r, err := s.readLayout(ctx, store, topology); r != nil || err != nil {
			return r, err
		}
	}
	for _, store := range s.Stores {
		// A log outlives the loss of its job record.
		y := FirstLayout(topology, store)
		if log, err := (Place{Layout: y}).peekLog(ctx, store); log != nil || err != nil {
			r := &Report{Topology: topology, layout: y, home: store}
			return r, r.passOver(err)
		}
	}
	y := firstLayout(topology, s.outboxInput())
	return &Report{Topology: topology, layout: y}, nil
}

// readLayout gives nil unless the store has the job's layout or its job record. The first layout stands in for one that is
// damaged, since its lane is the only one that the next job will use again.
func (s Site) readLayout(ctx context.Context, store states.Store, topology string) (*Report, error) {
	data, job, err := getLayout(ctx, store, topology)
	if err != nil {
		return nil, err
	}
	r := &Report{Topology: topology, home: store}
	switch r.layout, err = parseLayout(store, topology, data, job); {
	case isDamage(err):
		if r.layout = FirstLayout(topology, store); job == nil { // It lies beside the first log.
			r.layout = firstLayout(topology, s.outboxInput())
		}
		r.layout.data, r.badLayout = data, err
	case r.layout == nil:
		return nil, err
	}
	return r, nil
}

// outboxInput is that of a job alone with its log in an outbox, which the site may lack.
func (s Site) outboxInput() Input {
	if s.Outbox == nil {
		return Input{Outbox: true}
	}
	return InputWithLog(s.Outbox)
}

// readLane gives a lane's log, or else as much of it as a mark has.
func (s Site) readLane(ctx context.Context, r *Report, at Place) (_ logRecord, found bool, err error) {
	home := r.home
	if at.Layout.Inputs[at.Input].Outbox {
		home = s.Outbox
	}
	if log, err := at.peekLog(ctx, home); r.passOver(err) != nil {
		return logRecord{}, false, err
	} else if log != nil {
		return *log, true, nil
	}
	for _, store := range s.Stores {
		if mark, err := readMark(ctx, store, at.lane(at.Layout.topology)); r.passOver(err) != nil {
			return logRecord{}, false, err
		} else if mark != nil {
			return logRecord{Job: mark.Job, TxID: mark.TxID, At: mark.At, States: mark.States}, false, nil
		}
	}
	return logRecord{}, false, nil
}

// peekLog gives nil if there is no store, no log, or only the empty one that a reset leaves.
func (p Place) peekLog(ctx context.Context, store states.Store) (*logRecord, error) {
	if store == nil {
		return nil, nil
	}
	data, err := p.getLog(ctx, store)
	if err != nil {
		return nil, fmt.Errorf("reading the batch log: %w", err)
	}
	log, err := decodeVersioned[logRecord](p.lane(p.Layout.topology).log(), data)
	if log == nil || log.Epoch.N == 0 && !log.Resetting {
		return nil, err
	}
	return log, nil
}

func readMark(ctx context.Context, store states.Store, l lane) (*markRecord, error) {
	data, err := getOne(ctx, store, 0, l.mark())
	if err != nil {
		return nil, err
	}
	return decode[markRecord](l.mark(), data)
}

func readState(ctx context.Context, store states.Store, name string) (*stateRecord, []byte, error) {
	data, err := getOne(ctx, store, 0, stateKey(name))
	if err != nil {
		return nil, nil, err
	}
	record, err := decodeVersioned[stateRecord](stateKey(name), data)
	return record, data, err
}
