//go:build integration

package main

import (
	"net/http"
	"testing"

	"github.com/gotrident/go-trident/internal/testenv"
)

func TestShowsWhatItDoes(t *testing.T) {
	t.Parallel()
	s := newService(t, "opaque", "--appendonly", "yes")
	s.flags.topic = testenv.Topic(t, s.broker, 1)
	s.produce("the cow", "the moon")
	s.start()
	s.awaitCounts()
	lag := `trident_lag_records{lane="",partition="` + s.flags.topic + `/0",stream="sentences",topology="wordservice"} `
	s.awaitPage("/drpc/words/the%20cow", http.StatusOK, "[[3]]")
	s.awaitPage("/", http.StatusOK, "<!doctype html>")
	s.awaitPage("/?status", http.StatusOK, `"Headline":"Up to date"`)
	s.awaitPage("/readyz", http.StatusOK, "ok")
	for _, metric := range []string{
		lag + "0",
		`trident_records_total{stream="sentences",topology="wordservice"} 2`,
		`trident_query_duration_seconds_count{function="words",topology="wordservice"} 1`,
	} {
		s.awaitPage("/metrics", http.StatusOK, metric+"\n")
	}

	// The lag grows while nothing can commit.
	s.server.Stop()
	s.produce("one", "two", "three")
	s.awaitPage("/metrics", http.StatusOK, lag+"3\n")
	s.awaitPage("/?status", http.StatusOK, `"Level":"bad"`)
	s.awaitPage("/readyz", http.StatusServiceUnavailable, s.server.Addr)
	s.server.Start()
	s.awaitPage("/metrics", http.StatusOK, lag+"0\n")
	s.awaitHealth(http.StatusOK, "ok")
	s.stop()
}
