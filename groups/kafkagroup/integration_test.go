//go:build integration

package kafkagroup_test

import (
	"testing"
	"time"

	"github.com/gotrident/go-trident/internal/grouptest"
	"github.com/gotrident/go-trident/internal/testenv"
)

// sharedWorld has the default session timeout.
func sharedWorld(t *testing.T) *world { return newWorld(t, testenv.KafkaAddr(t), 0) }

func TestStories(t *testing.T) {
	t.Parallel()
	runStories(t, sharedWorld)
}

func TestRefusedSettings(t *testing.T) {
	w := sharedWorld(t)
	w.cfg.SessionTimeout, w.cfg.Replicas = time.Second, 50
	wantError(t, grouptest.Join(t, w.group(), "a", "plan", 1).Outcome(), nil, "group.min.session.timeout.ms")
	_, err := w.group().Topic("t").Create(t.Context(), 1)
	wantError(t, err, nil, "Config.Replicas")
}
