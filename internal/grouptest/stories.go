package grouptest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
)

// A World gives a new copy of one group, which no other test has. Its topics are trimmed soon after an Ack. After pause
// the group hears nothing from the copy, until wake.
type World func() (group groups.Group, pause, wake func())

func (w World) group() groups.Group {
	group, _, _ := w()
	return group
}

// Stories are the checks, by name.
func Stories() map[string]func(*testing.T, World) {
	return map[string]func(*testing.T, World){
		"join and leave": joinAndLeave,
		"standby":        standby,
		"other plan":     otherPlan,
		"pause":          pause,
		"messages":       messages,
		"fencing":        fencing,
		"bad messages":   badMessages,
		"drain":          drain,
		"trimming":       trimming,
	}
}

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%.2000s", what, diff)
	}
}

func wantError(t *testing.T, err, mark error) {
	t.Helper()
	if !errors.Is(err, mark) {
		t.Fatalf("got the error %v, want %v", err, mark)
	}
}

// Expect reads the messages that are wanted.
func (r *Reader) Expect(want ...string) {
	r.t.Helper()
	r.expect(len(want), want)
}

// ExpectAll reads to the end.
func (r *Reader) ExpectAll(want ...string) {
	r.t.Helper()
	r.expect(-1, want)
}

func (r *Reader) expect(n int, want []string) {
	r.t.Helper()
	if got, err := r.Read(n); err != nil || !slices.Equal(got, want) {
		r.t.Fatalf("read %.40q with the error %v, want %.40q", got, err, want)
	}
}

func stay(t *testing.T, fewer, more []groups.Lane) {
	t.Helper()
	for _, lane := range fewer {
		if !slices.Contains(more, lane) {
			t.Fatalf("%v is not among %v: a lane has moved for nothing", lane, more)
		}
	}
}

func neverUnsure(t *testing.T, m *Member) {
	t.Helper()
	if slices.ContainsFunc(m.Told(), func(a groups.Assignment) bool { return a.Members == nil }) {
		t.Errorf("%s has had the zero assignment: %v", m.name, m.Told())
	}
}

func joinAndLeave(t *testing.T, w World) {
	a := Join(t, w.group(), "a", "plan", 6)
	lanes, _ := a.list(t.Context())
	same(t, "the first assignment", lanes, a.Await(1, 6).Members["a"])
	c := Join(t, w.group(), "c", "plan", 6)
	two := a.Await(2, 6)
	same(t, "the assignment of c", two, c.Await(2, 6))
	b := Join(t, w.group(), "b", "plan", 6)
	three := b.Await(3, 6)
	for _, m := range []*Member{a, b, c} {
		same(t, "the assignment of "+m.name, three, m.Await(3, 6))
		same(t, "the lanes of "+m.name, 2, len(three.Members[m.name]))
	}
	stay(t, three.Members["a"], two.Members["a"])
	stay(t, three.Members["c"], two.Members["c"])

	start := time.Now()
	must(t, a.Leave())
	last := b.Await(2, 6)
	c.Await(2, 6)
	t.Logf("the lanes of a member that left were assigned after %v", time.Since(start))
	stay(t, three.Members["b"], last.Members["b"])
	stay(t, three.Members["c"], last.Members["c"])
	same(t, "the last word to a", groups.Assignment{}, a.Told()[len(a.Told())-1])
	neverUnsure(t, b)
	neverUnsure(t, c)
}

func standby(t *testing.T, w World) {
	a := Join(t, w.group(), "z", "plan", 1)
	a.Await(1, 1)
	b := Join(t, w.group(), "standby", "plan", 1)
	same(t, "the standby's lanes", nil, b.Await(2, 1).Members["standby"])
	start := time.Now()
	b.List(4) // Only one of them knows.
	same(t, "the lanes of z", 2, len(a.Await(2, 4).Members["z"]))
	t.Logf("added lanes were assigned after %v", time.Since(start))
	neverUnsure(t, a)
}

func otherPlan(t *testing.T, w World) {
	a := Join(t, w.group(), "a", "old", 2)
	a.Await(1, 2)
	start, b := time.Now(), Join(t, w.group(), "b", "new", 2)
	wantError(t, b.Outcome(), groups.ErrOtherPlan)
	t.Logf("refused after %v", time.Since(start))
	same(t, "what the newcomer was told", nil, b.Told())
	same(t, "the assignments of the first", 1, len(a.Told()))
	must(t, a.Leave())
	Join(t, w.group(), "b", "new", 2).Await(1, 2)
}

func pause(t *testing.T, w World) {
	group, pause, wake := w()
	a := Join(t, group, "a", "plan", 4)
	a.Await(1, 4)
	b := Join(t, w.group(), "b", "plan", 4)
	a.Await(2, 4)
	b.Await(2, 4)
	start := time.Now()
	pause()
	b.Await(1, 4)
	t.Logf("the lanes of a silent member were assigned after %v", time.Since(start))
	wake()
	a.await("a fourth assignment", func(told []groups.Assignment) bool { return len(told) >= 4 })
	same(t, "the assignment", b.Await(2, 4), a.Await(2, 4))
	same(t, "what a was told before it joined again", groups.Assignment{}, a.Told()[2])
	neverUnsure(t, b)
}

func create(t *testing.T, topic groups.Topic, partitions int) []spouts.Positions {
	t.Helper()
	starts, err := topic.Create(t.Context(), partitions)
	must(t, err)
	same(t, "the number of positions", partitions, len(starts))
	return starts
}

func messages(t *testing.T, w World) {
	group := w.group()
	topic := group.Topic("words: ü/1")
	starts := create(t, topic, 2)
	live := Open(t, w.group().Topic("words: ü/1").Receive(1, false), starts[1])
	a, b := Own(t, group.Log(), "job:1:in:t/0 \xff"), Own(t, group.Log(), "job:1:in:t/1")
	a.Send(topic, 1, "discarded")
	a.Discard()
	a.Send(topic, 1, "a1", "", "a2")
	a.Send(topic, 0, "elsewhere")
	must(t, a.Write(t.Context(), 0, []states.Guard{{Key: logKey()}}, []states.Put{{Key: logKey(), Value: []byte("announced")}}))
	b.Send(topic, 1, "b1")
	b.Commit("b")
	live.Expect("b1")
	same(t, "the log", "announced", a.Log())
	a.Commit("a")
	live.Expect("a1")
	resumed := Open(t, topic.Receive(1, true), live.At)
	live.Expect("", "a2")
	resumed.ExpectAll("", "a2")

	// A topic only grows, and its new positions pass over what is there.
	later := create(t, topic, 3)
	create(t, topic, 1)
	largest := strings.Repeat("x", groups.MaxMessage)
	a.Send(topic, 2, "before", largest, largest, "after")
	a.Send(topic, 0, "later")
	a.Commit("")
	same(t, "a deleted log", "", a.Log())
	Open(t, topic.Receive(2, true), later[2]).ExpectAll("before", largest, largest, "after")
	Open(t, topic.Receive(0, true), later[0]).ExpectAll("later")
	Open(t, topic.Receive(0, true), starts[0]).ExpectAll("elsewhere", "later")
}

func fencing(t *testing.T, w World) {
	topic := w.group().Topic("t")
	starts := create(t, topic, 1)
	old := Own(t, w.group().Log(), "lane")
	old.Send(topic, 0, "first")
	old.Commit("1")
	old.Send(topic, 0, "stale")
	next := Own(t, w.group().Log(), "lane")
	same(t, "the log", "1", next.Log())
	wantError(t, old.Try("stale"), states.ErrUnavailable)
	wantError(t, old.Claim(t.Context()), states.ErrFenced)

	next.Send(topic, 0, "guarded")
	next.log = nil
	wantError(t, next.Try("guarded"), states.ErrConflict)
	must(t, next.Claim(t.Context()))
	same(t, "the log", "1", next.Log())
	next.Send(topic, 0, "second")
	next.Commit("2")
	Open(t, topic.Receive(0, true), starts[0]).ExpectAll("first", "second")
}

func badMessages(t *testing.T, w World) {
	group := w.group()
	topic, s := group.Topic("t"), Own(t, group.Log(), "lane")
	create(t, topic, 1)
	_, none := topic.Create(t.Context(), 0)
	for says, err := range map[string]error{
		"0 partitions":    none,
		"4194305 bytes":   topic.Send(t.Context(), s.Session, 0, make([]byte, groups.MaxMessage+1)),
		"no partition -1": topic.Send(t.Context(), s.Session, -1, nil),
		"grouptest":       topic.Send(t.Context(), s, 0, nil),
	} {
		if err == nil || !strings.Contains(err.Error(), says) || errors.Is(err, states.ErrUnavailable) {
			t.Errorf("got the error %v, want a lasting one that says %q", err, says)
		}
	}
}

func drain(t *testing.T, w World) {
	group := w.group()
	topic, s := group.Topic("t"), Own(t, group.Log(), "lane")
	starts := create(t, topic, 1)
	Open(t, topic.Receive(0, true), starts[0]).ExpectAll()
	var want []string
	for i := range 250 {
		want = append(want, fmt.Sprint(i))
	}
	s.Send(topic, 0, want...)
	s.Commit("1")
	start, r := time.Now(), Open(t, group.TopicOf(group.Info().Name, "t").Receive(0, true), starts[0])
	s.Send(topic, 0, "too late")
	s.Commit("2")
	r.ExpectAll(want...)
	t.Logf("drained in %v", time.Since(start))
	r = Open(t, topic.Receive(0, true), r.At)
	r.ExpectAll("too late")
	Open(t, topic.Receive(0, true), r.At).ExpectAll()
}

func trimming(t *testing.T, w World) {
	group := w.group()
	topic, s := group.Topic("t"), Own(t, group.Log(), "lane")
	starts := create(t, topic, 1)
	s.Send(topic, 0, "read")
	s.Commit("1")
	s.Send(topic, 0, "unread")
	s.Commit("2")
	spout := topic.Receive(0, false)
	r := Open(t, spout, starts[0])
	r.Expect("read")
	spout.(spouts.Acker).Ack(r.At)
	start, tick := time.Now(), time.NewTicker(50*time.Millisecond)
	defer tick.Stop()
	for range tick.C {
		if _, err := Open(t, w.group().Topic("t").Receive(0, true), starts[0]).Read(-1); err != nil || time.Since(start) > patience {
			wantError(t, err, groups.ErrDataLost)
			break
		}
	}
	t.Logf("trimmed after %v", time.Since(start))
	Open(t, topic.Receive(0, true), r.At).ExpectAll("unread")
}
