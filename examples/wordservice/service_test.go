//go:build integration

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/internal/testenv"
)

// A service is wordservice with a topic and a Redis of its own, and the counts that it should reach.
type service struct {
	*testenv.Program
	t      *testing.T
	flags  flags
	broker string
	server *testenv.Server
	rdb    *redis.Client
	want   map[string]int64
}

func newService(t *testing.T, state string, redisArgs ...string) *service {
	t.Helper()
	broker, server := testenv.KafkaAddr(t), testenv.StartRedis(t, redisArgs...)
	rdb := redis.NewClient(&redis.Options{Addr: server.Addr})
	t.Cleanup(func() { rdb.Close() })
	return &service{t: t, broker: broker, server: server, rdb: rdb, want: map[string]int64{}, flags: flags{
		kafka: broker, topic: testenv.Topic(t, broker, 4), redis: server.Addr,
		drpc: testenv.FreeAddr(t), http: testenv.FreeAddr(t), state: state,
	}}
}

func (s *service) start() {
	s.t.Helper()
	f := s.flags
	s.Program = testenv.StartProgram(s.t, []string{asProgram + "=1"}, self(s.t),
		"-kafka", f.kafka, "-topic", f.topic, "-redis", f.redis, "-drpc", f.drpc, "-http", f.http, "-state", f.state, "-group", f.group)
}

func (s *service) produce(sentences ...string) {
	s.t.Helper()
	testenv.Produce(s.t, s.broker, s.flags.topic, sentences...)
	for _, sentence := range sentences {
		for _, word := range strings.Fields(sentence) {
			s.want[word]++
		}
	}
}

// manyWords has so many distinct words that a batch of them takes several writes.
func manyWords(random *rand.Rand) []string {
	sentences := make([]string, 3000)
	for i := range sentences {
		sentence := []byte("the")
		for range 10 {
			sentence = fmt.Appendf(sentence, " w%d", random.IntN(20_000))
		}
		sentences[i] = string(sentence)
	}
	return sentences
}

// counts reads the words' keys as any Redis client would.
func (s *service) counts(ctx context.Context) (map[string]int64, error) {
	words := slices.Collect(maps.Keys(s.want))
	keys := make([]string, len(words))
	for i, word := range words {
		keys[i] = "counts:" + word
	}
	values, err := s.rdb.MGet(ctx, keys...).Result()
	counts := map[string]int64{}
	for i, value := range values {
		text, found := value.(string)
		if !found {
			continue
		}
		if !strings.HasPrefix(text, "[") {
			text = "[0," + text + "]"
		}
		var parts []int64
		if err := json.Unmarshal([]byte(text), &parts); err != nil || len(parts) < 2 {
			return nil, fmt.Errorf("%s holds %q", keys[i], value)
		}
		counts[words[i]] = parts[1]
	}
	return counts, err
}

// awaitCounts returns the counts once none is too low.
func (s *service) awaitCounts() (counts map[string]int64) {
	s.t.Helper()
	s.Await("the counts", func(ctx context.Context) (err error) {
		if counts, err = s.counts(ctx); err != nil {
			return err
		}
		for word, want := range s.want {
			if counts[word] < want {
				return fmt.Errorf("%q is at %d of %d", word, counts[word], want)
			}
		}
		return nil
	})
	return counts
}

func (s *service) awaitHealth(status int, says string) {
	s.t.Helper()
	s.awaitPage("/healthz", status, says)
}

func (s *service) awaitPage(path string, status int, says string) {
	s.t.Helper()
	s.Await(path, func(ctx context.Context) error {
		got, body, err := s.get(ctx, path)
		if err == nil && (got != status || !strings.Contains(body, says)) {
			return fmt.Errorf("it says %d %.2000q, want %d with %q", got, body, status, says)
		}
		return err
	})
}

func (s *service) get(ctx context.Context, path string) (status int, _ string, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.flags.http+path, nil)
	if err != nil {
		return 0, "", err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	return reply.StatusCode, string(body), err
}

func (s *service) stop() {
	s.t.Helper()
	s.Terminate()
	if status, line := s.Wait(); status != 0 {
		s.t.Errorf("after SIGTERM it exits with %d and %q, want 0", status, line)
	}
}
