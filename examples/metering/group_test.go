//go:build integration

package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/gotrident/go-trident/drpc"
	"github.com/gotrident/go-trident/internal/kafkatest"
	"github.com/gotrident/go-trident/internal/testenv"
)

func TestCountsInAGroupAndFeedsBackAlone(t *testing.T) {
	broker := testenv.KafkaAddr(t)
	f := flags{meter: defaults, kafka: broker, topic: testenv.Topic(t, broker, 2), redis: testenv.StartRedis(t).Addr, batch: 100, group: testenv.Name(t)}
	admin, topics := kafkatest.Connect(t, []string{broker}), f.group+".to-"
	t.Cleanup(func() {
		for _, state := range []string{"usage-ids", "usage", "counter-usage-letters"} {
			admin.DeleteTopic(topics + state)
		}
	})
	start := func() (client *drpc.Client, stop func()) {
		f.drpc = testenv.FreeAddr(t)
		ctx, cancel := context.WithCancel(t.Context())
		own, client := f, drpc.NewClient(f.drpc)
		var job sync.WaitGroup
		job.Go(func() {
			if err := run(ctx, io.Discard, own); err != nil {
				t.Error(err)
			}
		})
		stop = func() { cancel(); job.Wait(); client.Close() }
		t.Cleanup(stop)
		return client, stop
	}
	await := func(client *drpc.Client, total string) {
		t.Helper()
		testenv.Await(t, "ada's usage", func(ctx context.Context) error {
			got, err := client.Execute(ctx, "usage", `{"customer":"ada","from":"2026-01-01T00:00:00Z","to":"2027-01-01T00:00:00Z"}`)
			if t.Failed() {
				t.FailNow() // A copy has ended.
			}
			if want := fmt.Sprintf(`[["2026-06",%q]]`, total); err == nil && got != want {
				return fmt.Errorf("it is %s, want %s", got, want)
			}
			return err
		})
	}

	const noon = "2026-06-15T12:00:00Z"
	first, stopFirst := start()
	second, stopSecond := start()
	// The two of the id "a" go to different partitions.
	testenv.Produce(t, broker, f.topic, event("a", noon, "1"), event("a", noon, "1"), event("b", noon, `"0,5"`), event("c", noon, "10"))
	await(first, "11")
	await(second, "11")
	stopFirst()
	stopSecond()

	f.group, f.feedBack = "", 1
	alone, _ := start()
	await(alone, "11.5")
	var letters strings.Builder
	if err := run(t.Context(), &letters, flags{redis: f.redis, list: true}); err != nil || strings.Count(letters.String(), `"quantity":"0,5"`) != 1 {
		t.Errorf("the dead letters are %q and %v, want the one event", &letters, err)
	}
}
