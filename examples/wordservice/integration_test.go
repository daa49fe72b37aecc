//go:build integration

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gotrident/go-trident/drpc"
	"github.com/gotrident/go-trident/internal/testenv"
)

func TestTwentyKills(t *testing.T) {
	for _, state := range []string{"opaque", "transactional", "non-transactional"} {
		t.Run(state, func(t *testing.T) {
			t.Parallel()
			s, random := newService(t, state), rand.New(rand.NewPCG(1, 1))
			proxy := testenv.StartProxy(t, s.server.Addr)
			s.flags.redis = proxy.Addr
			for kill := range 20 {
				s.start()
				s.produce(manyWords(random)...)
				// Each kill comes as one of the next writes of counts leaves: of a commit, or of an undo.
				var gate *testenv.Gate
				for range 1 + kill%4 {
					before := gate
					if gate = proxy.HoldAt(writesCounts); before != nil {
						before.Open()
					}
					s.produce(manyWords(random)...)
					s.Await("a write", func(context.Context) error { return reached(gate) })
				}
				s.Kill()
				gate.Open()
			}
			s.start()
			// These lie at the end of each partition, so once they are counted and the job has stopped, all is.
			s.produce("last", "last", "last", "last")
			s.awaitCounts()
			s.stop()

			got, err := s.counts(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			if state == "non-transactional" {
				if got["the"] == s.want["the"] {
					t.Error("nothing was counted twice, so the kills missed the commits")
				}
				for word := range got {
					got[word] = min(got[word], s.want[word])
				}
			}
			if diff := cmp.Diff(s.want, got); diff != "" {
				t.Errorf("counts (-want +got):\n%.2000s", diff)
			}
		})
	}
}

func writesCounts(request []byte) bool {
	start := request[:min(len(request), 64)]
	return bytes.Contains(start, []byte("multi")) && bytes.Contains(request, []byte("counts:w"))
}

func reached(gate *testenv.Gate) error {
	select {
	case <-gate.Reached():
		return nil
	case <-time.After(time.Second):
		return errors.New("none has come")
	}
}

func TestServes(t *testing.T) {
	for state, want := range map[string][]string{
		"opaque":            {"[1,2,null]", "[2,3,2]"},
		"transactional":     {"[1,2]", "[2,3]"},
		"non-transactional": {"2", "3"},
	} {
		t.Run(state, func(t *testing.T) {
			t.Parallel()
			s := newService(t, state)
			s.start()
			var stored []string
			for i, sentence := range []string{"the cow jumped over the moon", "the man"} {
				s.produce(sentence)
				s.awaitHealth(http.StatusOK, fmt.Sprintf("ok, txid %d\n", i+1))
				stored = append(stored, s.rdb.Get(t.Context(), "counts:the").Val())
			}
			if diff := cmp.Diff(want, stored); diff != "" {
				t.Errorf("GET counts:the after each batch (-want +got):\n%s", diff)
			}

			client := drpc.NewClient(s.flags.drpc)
			defer client.Close()
			for args, want := range map[string]string{"the": "[[3]]", "cat dog the man": "[[4]]", "cat": "[[0]]", "": "[[0]]"} {
				if got, err := client.Execute(t.Context(), "words", args); got != want || err != nil {
					t.Errorf("words(%q) = %q, %v, want %q", args, got, err, want)
				}
			}
			if _, err := client.Execute(t.Context(), "letters", "the"); err == nil || !strings.Contains(err.Error(), `unknown DRPC function "letters"`) {
				t.Errorf("an unknown function gives %v", err)
			}
			s.stop()
		})
	}
}

func TestWaitsForRedis(t *testing.T) {
	t.Parallel()
	s := newService(t, "opaque", "--appendonly", "yes")
	s.produce("the cow", "the moon")
	s.server.Stop()
	s.start()
	s.AwaitLine("try again", "redis at "+s.server.Addr)
	s.awaitHealth(http.StatusServiceUnavailable, s.server.Addr)
	s.server.Start()
	s.awaitCounts()
	s.awaitHealth(http.StatusOK, "ok")

	// An outage shows also while the job has nothing to do.
	s.server.Stop()
	s.awaitHealth(http.StatusServiceUnavailable, "")
	s.produce("the end")
	s.server.Start()
	if diff := cmp.Diff(s.want, s.awaitCounts()); diff != "" {
		t.Errorf("counts (-want +got):\n%s", diff)
	}
	s.stop()
}

func TestWaitsForKafka(t *testing.T) {
	t.Parallel()
	s := newService(t, "opaque")
	s.produce("the cow", "the moon")
	proxy := testenv.StartProxy(t, s.broker)
	proxy.Refuse()
	s.flags.kafka = proxy.Addr
	s.start()
	s.AwaitLine("WARN", proxy.Addr)
	s.awaitHealth(http.StatusServiceUnavailable, "")
	proxy.Accept()
	if diff := cmp.Diff(s.want, s.awaitCounts()); diff != "" {
		t.Errorf("counts (-want +got):\n%s", diff)
	}
	s.awaitHealth(http.StatusOK, "ok")
	s.stop()
}

func TestStopsWhileAServerIsDown(t *testing.T) {
	for name, flag := range map[string]func(*flags) *string{
		"Kafka": func(f *flags) *string { return &f.kafka },
		"Redis": func(f *flags) *string { return &f.redis },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, nobody := newService(t, "opaque"), testenv.FreeAddr(t)
			*flag(&s.flags) = nobody
			s.start()
			s.AwaitLine("WARN", nobody)
			s.stop()
		})
	}
}

func TestEndsWithTheCause(t *testing.T) {
	// spoil changes a key under a job that has counted it, and gives the job more to count.
	spoil := func(command ...any) func(*service) {
		return func(s *service) {
			s.start()
			s.produce("the cow")
			s.awaitCounts()
			s.stop()
			if err := errors.Join(s.rdb.Del(s.t.Context(), "counts:the").Err(), s.rdb.Do(s.t.Context(), command...).Err()); err != nil {
				s.t.Fatal(err)
			}
			s.produce("the moon")
		}
	}
	for _, test := range []struct {
		name      string
		redisArgs []string
		prepare   func(*service)
		says      []string
	}{
		{"wrong password", []string{"--requirepass", "sesame"},
			func(s *service) { s.flags.redis = "redis://:hunter2@" + s.flags.redis }, []string{"WRONGPASS", "redis at 127.0.0.1"}},
		{"no password", []string{"--requirepass", "sesame"}, func(*service) {}, []string{"NOAUTH", "Password"}},
		{"missing topic", nil, func(s *service) { s.flags.topic += "-missing" }, []string{"-missing", "not exist"}},
		{"a bare number", nil, spoil("SET", "counts:the", "7"), []string{"counts:the", "opaque"}},
		{"text for a count", nil, spoil("SET", "counts:the", `[1,"seven",null]`), []string{"counts:the", "seven"}},
		{"a hash", nil, spoil("HSET", "counts:the", "n", "7"), []string{"counts:the", "holds a hash"}},
		{"another program's keys", nil, func(s *service) { s.rdb.Set(s.t.Context(), "counts:the", "seven", 0) }, []string{"counts:the"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			s := newService(t, "opaque", test.redisArgs...)
			test.prepare(s)
			before := s.rdb.Dump(t.Context(), "counts:the").Val()
			s.start()
			status, line := s.Wait()
			t.Log(line)
			for _, text := range test.says {
				if status != 1 || !strings.Contains(line, text) {
					t.Errorf("it exits with %d and %q, want 1 and %q", status, line, text)
				}
			}
			if strings.Contains(s.Output(), "hunter2") {
				t.Error("it printed the password")
			}
			if after := s.rdb.Dump(t.Context(), "counts:the").Val(); after != before {
				t.Errorf("counts:the changed from %q to %q", before, after)
			}
		})
	}
}
