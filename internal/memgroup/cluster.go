package memgroup

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/states"
)

// A Cluster stands for the brokers that all copies share. Its zero value is empty, and ready for use.
type Cluster struct {
	// Keep is how long a message stays after it has been acknowledged. Set it before the first use.
	Keep time.Duration

	mu      sync.Mutex
	changed chan struct{} // nil while no one waits
	rosters map[string]*roster
	logs    map[string]*laneLog
	topics  map[string][]*partition
	output  map[string][]string
}

// await calls check, under the lock, after each change until it is content.
func (c *Cluster) await(ctx context.Context, check func() bool) error {
	for ctx.Err() == nil {
		c.mu.Lock()
		done, changed := check(), c.nextChange()
		c.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (c *Cluster) nextChange() <-chan struct{} {
	if c.changed == nil {
		c.changed = make(chan struct{})
	}
	return c.changed
}

func (c *Cluster) announce() {
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
}

// entry gives a map's value, and makes both if need be.
func entry[V any](m *map[string]*V, key string) *V {
	if (*m)[key] == nil {
		set(m, key, new(V))
	}
	return (*m)[key]
}

func set[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

// A Copy is one process's [groups.Group].
type Copy struct {
	// Intercept, if not nil, stands between the copy and the cluster. It may wait, fail without calling effect, or call
	// it and fail all the same. It may also call it late, after it has returned. Set it before the first use.
	Intercept func(ctx context.Context, call Call, effect func() error) error

	cluster *Cluster
	info    groups.Info
	// The cluster's lock guards these.
	dropped bool
	faults  []fault
}

// Copy gives a process its view of a group. The name may be empty. Lanes is 1 if it is 0.
func (c *Cluster) Copy(name string, lanes int) *Copy {
	return &Copy{cluster: c, info: groups.Info{Name: name, Lanes: cmp.Or(lanes, 1)}}
}

// Info implements [groups.Group].
func (c *Copy) Info() groups.Info { return c.info }

// Log implements [groups.Group]. All copies have the same logs, whatever their group.
func (c *Copy) Log() states.Outbox { return outbox{c} }

// Topic implements [groups.Group].
func (c *Copy) Topic(name string) groups.Topic { return c.TopicOf(c.info.Name, name) }

// TopicOf implements [groups.Group].
func (c *Copy) TopicOf(group, name string) groups.Topic { return topic{c, group + "." + name} }
