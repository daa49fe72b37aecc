package kafkagroup

import (
	"fmt"
	"sync"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/internal/kafkawire"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/kafkastate"
)

// A Group implements [groups.Group]. It has connections and goroutines only while a job uses it.
type Group struct {
	cfg     Config
	err     error
	log     *kafkastate.Output
	pool    *kafkawire.Pool
	trimmer *trimmer

	mu     sync.Mutex
	topics map[[2]string]*topic // by group and name
}

// New does no I/O. Building a plan reports the mistakes in cfg.
func New(cfg Config) *Group {
	cfg = cfg.settled()
	log, pool := cfg.log(), kafkawire.NewPool(cfg.Brokers, cfg.Transport)
	return &Group{cfg: cfg, err: cfg.mistakes(log.Info().Err), log: log, pool: pool, trimmer: newTrimmer(pool, cfg.Keep), topics: map[[2]string]*topic{}}
}

// Info implements [groups.Group].
func (g *Group) Info() groups.Info {
	return groups.Info{Name: g.cfg.Name, Lanes: g.cfg.Lanes, Err: g.err}
}

// Log implements [groups.Group].
func (g *Group) Log() states.Outbox { return g.log }

// Topic implements [groups.Group].
func (g *Group) Topic(name string) groups.Topic { return g.TopicOf(g.cfg.Name, name) }

// TopicOf implements [groups.Group].
func (g *Group) TopicOf(group, name string) groups.Topic {
	g.mu.Lock()
	defer g.mu.Unlock()
	key := [2]string{group, name}
	if g.topics[key] == nil {
		t := &topic{group: g, name: topicName(group, name), err: g.err}
		if t.err == nil && !legalName(group) {
			t.err = fmt.Errorf("the topic %q is of the group %.120q: %s", name, group, nameRule)
		}
		t.live, g.topics[key] = t.spout(kafkaspout.Place{}), t
	}
	return g.topics[key]
}
