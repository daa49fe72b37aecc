//go:build integration || chaos

package chaos

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/gotrident/go-trident/internal/testenv"
)

func TestANonTransactionalStateIsCaught(t *testing.T) {
	r, w := startWords(t, rand.New(rand.NewPCG(*seed, 0)), testenv.Build(t, "worker"), "opaque/non-transactional", alone.start(t))
	r.load.awaitMore(t)
	if err := r.verify(); err != nil {
		t.Fatalf("with no fault: %v", err)
	}
	// Only a write in the middle of a commit shows part of a batch.
	testenv.Await(t, "a query to see part of a batch", func(ctx context.Context) error {
		gate := r.holdWrite(1)
		_, err := w.query(ctx, w.text.words[partitions:]...)
		if errors.Is(err, errWrong) {
			t.Log(err)
			return nil
		}
		gate.Open()
		return errors.Join(errors.New("none has"), err)
	})
	r.worker.Load().Kill()
	r.nodes[0].proxy.Cut() // The rest of the batch, and its place in the log, never arrive.
	r.start()
	if err := r.verify(); !errors.Is(err, errWrong) {
		t.Fatalf("after kill -9 the check gives %v, want a wrong count", err)
	}
}
