//go:build chaos

package chaos

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/gotrident/go-trident/internal/testenv"
)

func TestTheHandWrittenLoopIsCaught(t *testing.T) {
	loop := testenv.Build(t, "../../bench/peers/loop")
	for name, strike := range map[string]func(s *servers, running *testenv.Program, start func() *testenv.Program){
		"kill -9": func(_ *servers, running *testenv.Program, start func() *testenv.Program) {
			running.Kill()
			start()
		},
		"reply lost": func(s *servers, _ *testenv.Program, _ func() *testenv.Program) {
			s.nodes[0].proxy.CutAfter(func(request []byte) bool { return bytes.Contains(request, []byte("incrby")) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, text := alone.start(t), newText(rand.New(rand.NewPCG(*seed, 0)))
			load := startLoad(t, s.broker, s.topic, text.input())
			start := func() *testenv.Program {
				return testenv.StartProgram(t, []string{"KAFKA=" + s.broker, "TOPIC=" + s.topic, "REDIS=" + s.nodes[0].proxy.Addr}, loop, "words")
			}
			check := func() (err error) {
				load.awaitMore(t)
				load.still(func(all prefix) { err = checkStored(t.Context(), clients(s.nodes), text, all, "counts") })
				return err
			}

			running := start()
			if err := check(); err != nil {
				t.Fatalf("with no fault: %v", err)
			}
			strike(s, running, start)
			// The first check could pass between a write and its repetition.
			err := check()
			if err == nil {
				err = check()
			}
			if !errors.Is(err, errWrong) {
				t.Fatalf("the check gives %v, want a wrong count", err)
			}
			t.Log(err)
		})
	}
}
