package deadletter_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/gotrident/go-trident/internal/kafkatest"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
	"github.com/gotrident/go-trident/spouts/spouttest"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident/deadletter"
)

// unwatched hides the ends, among which the suite would look for the letters.
type unwatched struct {
	spouts.Spout
	spouts.Divider
	spouts.Gauge
}

func (u unwatched) Info() spouts.Info {
	info := u.Spout.Info()
	info.Watched = false
	return info
}

func TestLettersAreALaneOfTheirOwn(t *testing.T) {
	t.Parallel()
	conform(t, spouttest.Subject{Endless: true, Lingering: []string{"franz-go"}, Load: func(t *testing.T, records []string) func() spouts.Spout {
		fake, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, "t"))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(fake.Close)
		client := kafkatest.Connect(t, fake.ListenAddrs())
		client.Write("t", 0, records[:len(records)/2]...)
		client.Write("t", 1, records[len(records)/2:]...)
		return func() spouts.Spout {
			s := kafkaspout.Transactional(kafkaspout.Config{Brokers: fake.ListenAddrs(), Topics: []string{"t"}}, raw)
			return unwatched{s, s.(spouts.Divider), s.(spouts.Gauge)}
		}
	}}, 2)
}

func TestFeedBackOffersWhatItsSpoutDoes(t *testing.T) {
	letters := states.NewMap(new(states.Memory), states.Opaque, "letters")
	kafka := kafkaspout.Opaque(kafkaspout.Config{Brokers: []string{"broker.invalid:9092"}, Topics: []string{"t"}}, raw)
	for _, inner := range []spouts.Spout{
		singly(), kafka,
		struct {
			spouts.Spout
			spouts.Divider
		}{Spout: kafka},
		struct {
			spouts.Spout
			spouts.Gauge
		}{Spout: kafka},
	} {
		offers := func(s spouts.Spout) (has [2]bool) {
			_, has[0] = s.(spouts.Divider)
			_, has[1] = s.(spouts.Gauge)
			return has
		}
		if _, fed := deadletter.FeedBack("in", inner, letters, 0, nil); offers(fed) != offers(inner) {
			t.Errorf("around a %T it is a Divider and a Gauge: %v, want %v", inner, offers(fed), offers(inner))
		}
	}

	_, fed := deadletter.FeedBack("in", kafka, letters, 0, nil)
	source, err := fed.Open(t.Context(), spouts.Span{Only: "_trident:dead letters"})
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	if ends := source.(spouts.Watcher).Ends(); ends == nil || len(ends) > 0 {
		t.Errorf("the letters' lane has the ends %#v, want a known and empty list", ends)
	}
}
