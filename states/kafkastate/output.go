package kafkastate

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/gotrident/go-trident/internal/kafkawire"
	"github.com/gotrident/go-trident/states"
)

// An Output is a Kafka cluster that jobs publish to, and keep their batch logs in. Any number of topologies may share
// one. Its sessions share their connections, which close with the last of them.
type Output struct {
	cfg    Config
	err    error
	pool   *kafkawire.Pool
	shared *shared
}

// New does no I/O. Building a plan reports the mistakes in cfg.
func New(cfg Config) *Output {
	cfg, err := cfg.settled()
	return &Output{cfg, err, kafkawire.NewPool(cfg.Brokers, cfg.Transport), newShared()}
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
		cluster:  o.pool.Client(),
		producer: producer{Producer: kafkawire.NewProducer(o.transactionalID(lane)), timeout: o.cfg.TransactionTimeout},
	}
}

// longestID is far below what Kafka's protocol carries.
const longestID = 1 << 10

// transactionalID has a digest for a lane that Kafka would mangle or refuse: two lanes with one id fence each other.
func (o *Output) transactionalID(lane string) string {
	if len(lane) > longestID || !utf8.ValidString(lane) {
		lane = fmt.Sprintf("%s#%x", strings.ToValidUTF8(lane[:min(len(lane), longestID)], "?"), sha256.Sum256([]byte(lane)))
	}
	return o.cfg.LogTopic + ":" + lane
}
