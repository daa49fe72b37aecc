//go:build integration

package kafkagroup_test

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/gotrident/go-trident/groups"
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

// A firstLine keeps the first line of a log, and then ends a context.
type firstLine struct {
	text string
	end  func()
}

func (l *firstLine) Write(line []byte) (int, error) {
	if l.text == "" {
		l.text = string(line)
	}
	l.end()
	return len(line), nil
}

// A name that does not compress stands for many members with many lanes.
func TestAnAssignmentThatKafkaCannotStore(t *testing.T) {
	t.Parallel()
	name := make([]byte, 600<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(name) // It cannot fail.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	warning := &firstLine{end: cancel}
	must(t, sharedWorld(t).group().Join(ctx, groups.Offer{
		Member: string(name), Logger: slog.New(slog.NewTextHandler(warning, nil)),
		Lanes:    func(context.Context) ([]groups.Lane, error) { return nil, nil },
		Assigned: func(groups.Assignment) { cancel() },
	}))
	if !strings.Contains(warning.text, "max.message.bytes of the topic __consumer_offsets") {
		t.Errorf("the warning is %q", warning.text)
	}
}
