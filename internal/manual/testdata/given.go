// What the snippets of the manual take for granted.
package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl/plain"

	"github.com/gotrident/go-trident/drpc"
	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/groups/kafkagroup"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/ops/decimal"
	"github.com/gotrident/go-trident/ops/distinct"
	"github.com/gotrident/go-trident/ops/quantile"
	"github.com/gotrident/go-trident/ops/topk"
	"github.com/gotrident/go-trident/report"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
	"github.com/gotrident/go-trident/spouts/spouttest"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/kafkastate"
	"github.com/gotrident/go-trident/states/memcachedstate"
	"github.com/gotrident/go-trident/states/redisstate"
	"github.com/gotrident/go-trident/states/statetest"
	"github.com/gotrident/go-trident/trident"
	"github.com/gotrident/go-trident/trident/deadletter"
	"github.com/gotrident/go-trident/trident/prommetrics"
	"github.com/gotrident/go-trident/trident/statuspage"
	"github.com/gotrident/go-trident/trident/tridenttest"
	"github.com/gotrident/go-trident/tuple"
)

const (
	sentence, word, shop, item, region, id, user, customer trident.Field[string]    = "sentence", "word", "shop", "item", "region", "id", "user", "customer"
	value, raw                                             trident.Field[[]byte]    = "value", "raw"
	count, cents, clicks, from, to                         trident.Field[int64]     = "count", "cents", "clicks", "from", "to"
	at                                                     trident.Field[time.Time] = "at"
)

var (
	ctx                             context.Context
	t                               *testing.T
	top                             *trident.Topology
	job                             *trident.Job
	words, sales, charges           *trident.Stream
	counts                          *trident.State
	spout, calls                    spouts.Spout
	bills, total                    states.Map
	memory, store                   *states.Memory
	rdb                             *redis.Client
	mc                              *memcachedstate.Client
	brokers                         []string
	mux                             *http.ServeMux
	certificates                    []tls.Certificate
	cas                             *x509.CertPool
	firstOfMonth                    time.Time
	in                              states.Inheritance
	coordinator                     spouts.Coordinator[int, Order]
	newPartialCount, newUpdateCount func(ops.Task) ops.BatchBolt[struct{}, struct{}]
	fetchRegions                    func(context.Context, []string) (map[string]string, error)
	openMyStore                     func(*testing.T) states.Store
	letters                         states.Map
)

type (
	Order  struct{ Cents int64 }
	Totals struct{ Orders, Cents int64 }
	Minute struct {
		User                string
		WindowStart, Clicks int64
	}
	Range struct {
		User     string
		From, To int64
	}
)
