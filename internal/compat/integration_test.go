//go:build integration

package compat

import (
	"testing"

	"github.com/gotrident/go-trident/internal/testenv"
)

func realWorld(t *testing.T) *world {
	w := newWorld(t, testenv.KafkaAddr(t), testenv.StartRedis(t).Addr)
	t.Cleanup(func() {
		for _, topic := range w.topics() {
			w.DeleteTopic(*topic.Topic)
		}
	})
	return w
}

func TestAJobGoesOnFromEveryFixtureOnRealServers(t *testing.T) { goOnFromEach(t, realWorld) }
