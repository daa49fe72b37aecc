package ledger

import (
	"context"
	"fmt"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/gotrident/go-trident/states"
)

// A Layout says which lanes a job has, and where their logs lie. It is kept in the job's home store, from the first
// move on. Its lanes never change: a move closes them all, and seeds others under a new ID.
type Layout struct {
	Format     int    `json:"format"`
	Generation int64  `json:"generation"`
	ID         string `json:"id"`
	// Aim is what the last process to move the job wanted, and Moving says that it has not got there.
	Aim    Aim  `json:"aim"`
	Moving bool `json:"moving,omitempty"`
	// Group is empty if the job runs alone, and there is then one input, with no name.
	Group  string  `json:"group,omitempty"`
	Inputs []Input `json:"inputs"`
	// Index is the ID of the layout that the indexes of windows and dedupe were last written for.
	Index string `json:"index"`
	// Seed is what a group's lanes began with. It has the streams and states that no lane holds.
	Seed Standing `json:"seed,omitzero"`
	// Reset is set from the start of a reset to its end.
	Reset resetMark `json:"reset,omitzero"`

	topology string
	data     []byte // as stored, or nil
}

// An Aim is a group, and what its copies must agree on. It is zero for a job that runs alone.
type Aim struct {
	Group string `json:"group,omitempty"`
	Plan  string `json:"plan,omitempty"`
}

// An Input is a stream or a topic, with a lane for each partition.
type Input struct {
	Name string `json:"name,omitempty"`
	// Log is the sort of store that has the lanes' logs. That is the job's home, unless it is an outbox.
	Log        string   `json:"log"`
	Outbox     bool     `json:"outbox,omitempty"`
	Partitions []string `json:"partitions,omitempty"`
	// Rows describes those of a topic, and is empty for a stream.
	Rows string `json:"rows,omitempty"`
	// Sends names the topics that the lanes send to.
	Sends  []string           `json:"sends,omitempty"`
	States map[string]Routing `json:"states,omitempty"`
}

// InputWithLog gives an input with nothing but the place of its logs.
func InputWithLog(log states.Store) Input {
	_, outbox := log.(states.Outbox)
	return Input{Log: log.Info().Name, Outbox: outbox}
}

// firstID is that of the layout in which every job begins, alone.
const firstID = "0"

func layoutKey(topology string) states.Key {
	return states.Key{Space: space, Name: "layout:" + topology}
}

// FirstLayout is that of a job that has never moved, and has its log in that store.
func FirstLayout(topology string, log states.Store) *Layout {
	return firstLayout(topology, InputWithLog(log))
}

func firstLayout(topology string, input Input) *Layout {
	return &Layout{Format: format, Generation: 1, ID: firstID, Index: firstID, Inputs: []Input{input}, topology: topology}
}

// ReadLayout gives the job's layout, or nil if home has no record of the job.
func ReadLayout(ctx context.Context, home states.Store, topology string) (*Layout, error) {
	data, job, err := getLayout(ctx, home, topology)
	if err != nil {
		return nil, err
	}
	y, err := parseLayout(home, topology, data, job)
	if y != nil && y.Reset.ID != "" {
		return nil, resetting(topology)
	}
	return y, err
}

// getLayout gives the layout and the job record as they are stored.
func getLayout(ctx context.Context, home states.Store, topology string) (layout, job []byte, err error) {
	data, err := home.Get(ctx, 0, []states.Key{layoutKey(topology), jobKey(topology)})
	if err != nil {
		return nil, nil, fmt.Errorf("reading the job's layout: %w", err)
	}
	return data[0], data[1], nil
}

func parseLayout(home states.Store, topology string, data, job []byte) (*Layout, error) {
	key := layoutKey(topology)
	switch {
	case data == nil && job == nil:
		return nil, nil
	case data == nil:
		return FirstLayout(topology, home), nil
	}
	y, err := decodeVersioned[Layout](key, data)
	if err != nil {
		return nil, err
	}
	if len(y.Inputs) == 0 {
		return nil, damaged(key, data, "which lists no lanes")
	}
	if !y.Moving && y.Aim.Group != y.Group {
		return nil, damaged(key, data, "which is neither in the group that it aims at nor moving there")
	}
	y.topology, y.data = topology, data
	return y, nil
}

// Next begins a layout to follow this one. Processes that race each make their own, and Replace lets one win.
func (y *Layout) Next(aim Aim, group string, inputs []Input) *Layout {
	next := &Layout{Format: format, Generation: y.Generation + 1, ID: newID(), Aim: aim, Group: group, Inputs: inputs, topology: y.topology}
	if next.Index = next.ID; y.Group == "" && group == "" {
		next.Index = y.Index
	}
	return next
}

// Replace stores next, unless the stored layout is no longer y.
func (y *Layout) Replace(ctx context.Context, home states.Store, next *Layout) error {
	key, data := layoutKey(y.topology), encode(next)
	if err := home.Write(ctx, 0, []states.Guard{{Key: key, Value: y.data}}, []states.Put{{Key: key, Value: data}}); err != nil {
		return fmt.Errorf("writing the job's layout: %w", err)
	}
	next.data = data
	return nil
}

// Same reports whether the two were read from the same record.
func (y *Layout) Same(other *Layout) bool { return string(y.data) == string(other.data) }

// A Place is one lane of a layout. Its zero value is the lane of a job that has never moved.
type Place struct {
	Layout           *Layout
	Input, Partition int
}

// Places lists the lanes of an input.
func (y *Layout) Places(input int) []Place {
	places := make([]Place, max(1, len(y.Inputs[input].Partitions)))
	for i := range places {
		places[i] = Place{y, input, i}
	}
	return places
}

// lanesAtOnce bounds the lanes that a move or a reset works on together. Each may hold connections of its own.
const lanesAtOnce = 16

// EachLane calls f for several lanes at a time. The first error cancels the other calls.
func EachLane(ctx context.Context, places []Place, f func(context.Context, Place) error) error {
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(lanesAtOnce)
	for _, at := range places {
		calls.Go(func() error { return f(ctx, at) })
	}
	return calls.Wait()
}

func (p Place) isFirst() bool { return p.Layout == nil || p.Layout.ID == firstID }

func (p Place) inGroup() bool { return p.Layout != nil && p.Layout.Group != "" }

func (p Place) generation() int64 {
	if p.Layout == nil {
		return 1
	}
	return p.Layout.Generation
}

// String names the lane for people. It is empty for a job that runs alone.
func (p Place) String() string {
	if !p.inGroup() {
		return ""
	}
	return LaneName(p.Layout.Inputs[p.Input].Name, p.Partition)
}

// LaneName names a lane for people, by its place among its input's partitions.
func LaneName(input string, partition int) string { return input + "/" + strconv.Itoa(partition) }

// IndexSuffix ends the names of the index entries that belong to the lane.
func (p Place) IndexSuffix() string {
	switch {
	case p.Layout == nil || p.Layout.Index == firstID:
		return ""
	case p.inGroup():
		return "@" + p.Layout.Index + "." + strconv.Itoa(p.Partition)
	}
	return "@" + p.Layout.Index
}

func (p Place) lane(topology string) lane { return p.route("").lane(topology, p.Partition) }

// route is that of one of the lane's states.
func (p Place) route(state string) route {
	switch {
	case p.isFirst():
		return route{}
	case !p.inGroup():
		return route{Generation: p.Layout.Generation, ID: p.Layout.ID}
	}
	input := p.Layout.Inputs[p.Input]
	return route{p.Layout.Generation, p.Layout.ID + "." + strconv.Itoa(p.Input), input.Name, len(input.Partitions), input.States[state]}
}

// HasLog reports whether a store has the lane's log.
func (p Place) HasLog(ctx context.Context, store states.Store) (bool, error) {
	data, err := p.getLog(ctx, store)
	return data != nil, err
}

func (p Place) getLog(ctx context.Context, store states.Store) ([]byte, error) {
	l := p.lane(p.Layout.topology)
	if outbox, ok := store.(states.Outbox); ok {
		session := outbox.Open(string(l))
		defer session.Close()
		store = session
	}
	return getOne(ctx, store, 0, l.log())
}
