//go:build integration

package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gotrident/go-trident/internal/kafkatest"
	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/trident"
)

func TestGoesOnAsAGroupAndComesBack(t *testing.T) {
	t.Parallel()
	alone, group, random := newService(t, "opaque"), testenv.Name(t), rand.New(rand.NewPCG(1, 1))
	admin := kafkatest.Connect(t, []string{alone.broker})
	t.Cleanup(func() { admin.DeleteTopic(group + ".to-counts") })
	feed := func() { alone.produce(manyWords(random)[:300]...) }
	exact := func(s *service, when string) {
		t.Helper()
		feed()
		if diff := cmp.Diff(s.want, s.awaitCounts()); diff != "" {
			t.Fatalf("counts %s (-want +got):\n%.2000s", when, diff)
		}
	}
	alone.start()
	exact(alone, "alone")

	// Each change finds records on their way.
	feed()
	first, second := alone.startCopy(group), alone.startCopy(group)
	first.AwaitLine("the job is running", "lane=to-counts/")
	second.AwaitLine("the job is running", "lane=to-counts/")
	exact(first, "in a group")
	if status, line := alone.Wait(); status != 1 || !strings.Contains(line, trident.ErrReplaced.Error()) {
		t.Errorf("the copy that ran alone exits with %d and %q, want 1 and that it was replaced", status, line)
	}
	first.awaitAnswerFromAllLanes()
	second.awaitAnswerFromAllLanes()
	awaitShares(4+8, first, second)

	feed()
	first.stop()
	exact(second, "after a copy has stopped")
	awaitShares(4+8, second)

	admin.GrowTopic(alone.flags.topic, 6)
	exact(second, "with more partitions")
	second.awaitAnswerFromAllLanes()
	awaitShares(6+8, second)

	feed()
	alone.start()
	exact(alone, "alone again")
	if status, line := second.Wait(); status != 1 || !strings.Contains(line, trident.ErrReplaced.Error()) {
		t.Errorf("the group's last copy exits with %d and %q, want 1 and that it was replaced", status, line)
	}
	exact(alone, "once the group has ended")
	alone.stop()
}

// startCopy starts the same job on other ports.
func (s *service) startCopy(group string) *service {
	other := *s
	other.flags.group, other.flags.drpc, other.flags.http = group, testenv.FreeAddr(s.t), testenv.FreeAddr(s.t)
	other.start()
	return &other
}

// awaitAnswerFromAllLanes asks for so many words that each lane has some.
func (s *service) awaitAnswerFromAllLanes() {
	s.t.Helper()
	var words, wantLanes []string
	var sum int64
	for i := range 1000 {
		words = append(words, fmt.Sprint("w", i))
		sum += s.want[words[i]]
	}
	for i := range 8 {
		wantLanes = append(wantLanes, fmt.Sprint("to-counts%2F", i))
	}
	s.Await("an answer", func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+s.flags.http+"/drpc/words", strings.NewReader(strings.Join(words, " ")))
		if err != nil {
			return err
		}
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		body, err := io.ReadAll(reply.Body)
		if want := fmt.Sprintf("[[%d]]", sum); err != nil || string(body) != want {
			return fmt.Errorf("it is %q, want %s (%w)", body, want, err)
		}
		lanes, txids := strings.Split(reply.Header.Get("Drpc-Lane"), ","), strings.Split(reply.Header.Get("Drpc-Txid"), ",")
		if diff := cmp.Diff(wantLanes, slices.Sorted(slices.Values(lanes))); diff != "" || len(txids) != len(lanes) {
			s.t.Errorf("the answer has the txids %q, and lanes (-want +got):\n%s", txids, diff)
		}
		return nil
	})
}
