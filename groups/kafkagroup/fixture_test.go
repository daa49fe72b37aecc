package kafkagroup_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/groups/kafkagroup"
	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/internal/grouptest"
	"github.com/gotrident/go-trident/internal/kafkatest"
	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/spouts"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A world is one broker, fake or real, and a group that no other test has.
type world struct {
	*kafkatest.Client
	t   *testing.T
	cfg kafkagroup.Config
}

func newWorld(t *testing.T, addr string, sessionTimeout time.Duration) *world {
	name := testenv.Name(t)
	name = name[max(len(name)-60, 0):]
	w := &world{kafkatest.Connect(t, []string{addr}), t, kafkagroup.Config{
		Brokers: []string{addr}, Name: name, LogTopic: name + ".log", SessionTimeout: sessionTimeout, Keep: 200 * time.Millisecond,
	}}
	t.Cleanup(func() {
		all, err := kmsg.NewPtrMetadataRequest().RequestWith(context.Background(), w.Client)
		must(t, err)
		for _, topic := range all.Topics {
			if strings.HasPrefix(*topic.Topic, name+".") {
				w.DeleteTopic(*topic.Topic)
			}
		}
	})
	return w
}

func (w *world) group() *kafkagroup.Group { return kafkagroup.New(w.cfg) }

// proxied sends all of a copy's connections through a proxy of its own, whatever address the broker gives out.
func (w *world) proxied() (*kafkagroup.Group, *testenv.Proxy) {
	cfg, proxy := w.cfg, testenv.StartProxy(w.t, w.cfg.Brokers[0])
	cfg.Transport = &kafka.Transport{Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, proxy.Addr)
	}}
	return kafkagroup.New(cfg), proxy
}

// topic makes one, and gives its name in Kafka.
func (w *world) topic(g groups.Group, partitions int) (_ groups.Topic, starts []spouts.Positions, name string) {
	w.t.Helper()
	topic := g.Topic("t")
	starts, err := topic.Create(w.t.Context(), partitions)
	must(w.t, err)
	return topic, starts, kafkaName(topic)
}

func kafkaName(topic groups.Topic) string {
	return strings.TrimSuffix(strings.TrimPrefix(topic.Receive(0, false).Info().Name, "kafka("), ")")
}

var must = expect.NoError

func wantError(t *testing.T, err, mark error, texts ...string) {
	t.Helper()
	if err == nil || mark != nil && !errors.Is(err, mark) || mark == nil && errors.Is(err, spouts.ErrUnavailable) {
		t.Fatalf("got the error %v, want one marked %v that says %q", err, mark, texts)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("the error does not say %q: %v", text, err)
		}
	}
}

// runStories tells those that hold on a fake broker and on a real one. They mostly wait, so they all run at once,
// which t.Parallel would not allow.
func runStories(t *testing.T, start func(*testing.T) *world) {
	all := stories()
	for name, tell := range grouptest.Stories() {
		all[name] = func(t *testing.T, w *world) {
			tell(t, func() (groups.Group, func(), func()) {
				group, proxy := w.proxied()
				return group, proxy.Hold, proxy.Release
			})
		}
	}
	var running sync.WaitGroup
	for name, tell := range all {
		running.Go(func() { t.Run(name, func(t *testing.T) { tell(t, start(t)) }) })
	}
	running.Wait()
}
