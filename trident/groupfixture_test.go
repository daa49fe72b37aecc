package trident_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/gotrident/go-trident/internal/memgroup"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/report"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/trident"
)

// A usage is a record of the tests of groups.
type usage struct {
	ID   string
	User string
	At   time.Time
}

const (
	usageID   trident.Field[string]    = "id"
	usageUser trident.Field[string]    = "user"
	usageAt   trident.Field[time.Time] = "at"
)

// A bus is a source of partitions that grow.
type bus struct {
	mu         sync.Mutex
	partitions map[string][]usage
}

func (b *bus) add(partition int, records ...usage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.partitions[strconv.Itoa(partition)] = append(b.partitions[strconv.Itoa(partition)], records...)
}

func (b *bus) width() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.partitions)
}

func (b *bus) Partitions(context.Context) ([]string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(maps.Keys(b.partitions)), nil
}

func (b *bus) Read(_ context.Context, partition string, last int) ([]usage, int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	records := b.partitions[partition][last:]
	if len(records) == 0 {
		return nil, last, spouts.ErrNotReady
	}
	return records, last + len(records), nil
}

// A site is the servers that the copies of a job share.
type site struct {
	t       *testing.T
	bus     *bus
	store   *steeredStore
	cluster *memgroup.Cluster
	sent    int
	// perUser counts what has been sent.
	perUser map[string]int64
}

func newSite(t *testing.T, partitions int) *site {
	s := &site{t: t, bus: &bus{partitions: map[string][]usage{}}, store: newSteeredStore(2), cluster: new(memgroup.Cluster), perUser: map[string]int64{}}
	s.store.durable = true
	for p := range partitions {
		s.bus.add(p)
	}
	return s
}

// usageNumber gives records of seven users, a second apart.
func usageNumber(n int) usage {
	return usage{ID: strconv.Itoa(n), User: fmt.Sprint("u:", n%7), At: time.Unix(int64(n), 0)}
}

// send spreads the next records over the partitions.
func (s *site) send(records int) {
	for range records {
		u := usageNumber(s.sent)
		s.bus.add(s.sent%s.bus.width(), u)
		s.sent, s.perUser[u.User] = s.sent+1, s.perUser[u.User]+1
	}
}

func (s *site) stream(top *trident.Topology) *trident.Stream {
	return top.NewStream("usage", spouts.OpaquePartitioned[int, usage]("bus", s.bus))
}

// A design adds steps to a topology. The copy is for its sinks.
type design func(top *trident.Topology, c *memgroup.Copy)

// counts keeps a count for each user, and answers the query "count".
func (s *site) counts(top *trident.Topology, _ *memgroup.Copy) {
	counts := s.stream(top).GroupBy(usageUser).PersistAggregate(s.store.opaque("counts"), counting)
	top.NewDRPCStream("count").StateQuery(counts, ops.MapGet(trident.Args, count)).Project(count)
}

// A deployed is one copy of a job.
type deployed struct {
	*running
	job  *trident.Job
	copy *memgroup.Copy
}

func (s *site) build(group string, d design, options ...trident.Option) (*trident.Job, *memgroup.Copy) {
	top, c := trident.NewTopology("usage"), s.cluster.Copy(group, 3)
	d(top, c)
	return build(s.t, top, append([]trident.Option{trident.WithGroup(c), trident.WithParallelism(2)}, options...)...), c
}

// deploy starts a copy, and lets it settle.
func (s *site) deploy(group string, d design, options ...trident.Option) deployed {
	job, c := s.build(group, d, options...)
	running := start(s.t, job)
	settle()
	return deployed{running, job, c}
}

// settle lets the copies in a bubble do all that they can.
func settle() { time.Sleep(20 * time.Second) }

func (s *site) wantCounts(when string) {
	s.t.Helper()
	settle()
	equal(s.t, when, s.perUser, committed(s.t, s.store.opaque("counts")))
}

// lanesOf lists those that a copy runs.
func lanesOf(t *testing.T, job *trident.Job) (own []string) {
	for _, lane := range job.Status(t.Context()).Lanes {
		if lane.State == report.LaneUp {
			own = append(own, lane.Name)
		}
	}
	return own
}
