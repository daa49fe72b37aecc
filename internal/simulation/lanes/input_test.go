package lanes

import (
	"context"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"github.com/gotrident/go-trident/spouts"
)

// A record with no user only moves time on.
type record struct {
	ID, User string
	At       time.Time
	// Amount is a power of 4 that no other record of the user has, so a sum shows which records it has, and how often.
	Amount int64
	// Again marks a copy of another record, and Bad one that a step rejects.
	Again, Bad bool
}

var users = []string{"u:0", "u:1", `u\2`, "u3", "u4"}

const (
	lateness = 3 * time.Second
	// ones has the lower bit of each digit of a sum.
	ones = 0x1555555555555555
)

// A bus is a source of partitions that grow. No record on it is ever late.
type bus struct {
	mu         sync.Mutex
	partitions [][]record
	grown      chan struct{}
	made       int
	perUser    map[string]int
}

func newBus(partitions int) *bus {
	return &bus{partitions: make([][]record, partitions), grown: make(chan struct{}), perUser: map[string]int{}}
}

// add makes the partition if it is the next.
func (b *bus) add(partition int, records ...record) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if partition == len(b.partitions) {
		b.partitions = append(b.partitions, nil)
	}
	b.partitions[partition] = append(b.partitions[partition], records...)
	close(b.grown)
	b.grown = make(chan struct{})
}

// send adds a record to one of the partitions from first to before end. Its time is about a second after the last one's,
// plus ahead.
func (b *bus) send(s scenario, r *rand.Rand, first, end int, ahead time.Duration) record {
	user := oneOf(r, users...)
	for b.perUser[user] > 30 {
		user = oneOf(r, users...)
	}
	next := record{
		ID: strconv.Itoa(b.made), User: user, Amount: 1 << (2 * b.perUser[user]), Bad: s.Letters && r.IntN(8) == 0,
		At: time.Unix(int64(100+b.made-r.IntN(3)), 0).Add(ahead),
	}
	b.made, b.perUser[user] = b.made+1, b.perUser[user]+1
	put := func(sent record) {
		if s.Declared {
			b.add(int(crc32.ChecksumIEEE([]byte(user))%uint32(end)), sent)
		} else {
			b.add(first+r.IntN(end-first), sent)
		}
	}
	if put(next); s.Dedupe && r.IntN(4) == 0 {
		again := next
		again.Again = true
		put(again)
	}
	return next
}

// tick moves every partition's time.
func (b *bus) tick(to time.Time) {
	for p := range b.partitions {
		b.add(p, record{At: to}, record{At: to.Add(time.Second)})
	}
}

// A tap is one process's view of the bus.
type tap struct {
	*bus
	p *process
}

func (t tap) Partitions(context.Context) (names []string, _ error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for p := range t.partitions {
		names = append(names, strconv.Itoa(p))
	}
	return names, nil
}

func (t tap) from(partition string, last int) ([]record, <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p, _ := strconv.Atoi(partition)
	return t.partitions[p][last:], t.grown
}

func (t tap) Read(ctx context.Context, partition string, last int) ([]record, int, error) {
	records, grown := t.from(partition, last)
	if len(records) == 0 {
		// To wait here costs far less than the spout's polling.
		select {
		case <-grown:
		case <-ctx.Done():
		case <-time.After(900 * time.Millisecond):
		}
		if records, _ = t.from(partition, last); len(records) == 0 {
			return nil, last, spouts.ErrNotReady
		}
	}
	if len(records) < 1000 { // A replay then has other steps, unless it is told where they end.
		records = records[:min(len(records), 1+t.p.intN(8))]
	}
	return records, last + len(records), nil
}

func (t tap) Reread(_ context.Context, partition string, last, next int) ([]record, error) {
	records, _ := t.from(partition, last)
	if next-last > len(records) {
		return nil, fmt.Errorf("partition %s has no record %d", partition, next)
	}
	return records[:next-last], nil
}
