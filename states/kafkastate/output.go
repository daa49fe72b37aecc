package kafkastate

import (
	"context"
	"errors"

	"github.com/gotrident/go-trident/internal/kafkawire"
	"github.com/gotrident/go-trident/states"
)

// An Output is a Kafka cluster that jobs publish to, and keep their batch logs in. Any number of topologies may share
// one. It holds no connection: each run of a job has its own.
type Output struct {
	cfg Config
	err error
}

// New does no I/O. Building a plan reports the mistakes in cfg.
func New(cfg Config) *Output {
	cfg, err := cfg.settled()
	return &Output{cfg, err}
}

// Info implements [states.Store].
func (o *Output) Info() states.StoreInfo {
	return states.StoreInfo{Name: "kafka", Shards: 1, Atomic: true, Durable: true, Err: o.err}
}

var errNoStates = errors.New("a Kafka output holds only batch logs: keep the state in a store such as Redis")

// Get implements [states.Store]. It fails, because an Output holds no states.
func (o *Output) Get(context.Context, int, []states.Key) ([][]byte, error) { return nil, errNoStates }

// Write implements [states.Store]. It fails, because an Output holds no states.
func (o *Output) Write(context.Context, int, []states.Guard, []states.Put) error { return errNoStates }

// Open implements [states.Outbox].
func (o *Output) Open(lane string) states.Session {
	return &session{
		output:   o,
		lane:     lane,
		cluster:  &cluster{cfg: &o.cfg},
		producer: producer{Producer: kafkawire.NewProducer(o.cfg.LogTopic + ":" + lane), timeout: o.cfg.TransactionTimeout},
	}
}
