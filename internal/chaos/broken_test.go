//go:build chaos

package chaos

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/gotrident/go-trident/internal/testenv"
)

// TestBrokenProgramsAreCaught shows that the programs' checks can fail. Each variant is right until a fault strikes.
func TestBrokenProgramsAreCaught(t *testing.T) {
	killInCommit := func(r *rig) {
		r.holdWrite(1)
		r.worker.Load().Kill()
		r.nodes[0].proxy.Cut() // The rest of the batch never arrives.
		r.start("-batch=100")
		r.awaitProgress()
	}
	metering := func(r *rig) { startMetering(r) }
	for _, c := range []struct {
		name, program string
		patch         patch
		site          *site
		start, strike func(*rig)
		says          string
	}{
		{
			"ids outlive a failed batch", "metering",
			noUndo,
			alone, metering, killInCommit, "thousandths",
		},
		{
			"a feed-back forgets its position", "metering",
			patch{"trident/deadletter/feedback.go", "return at.Fed, nil", "return 0, nil"},
			alone, metering, killInFeedBack, "the newest letter",
		},
		{
			"windows outlive a failed batch", "velocity",
			noUndo,
			proxiedBroker, func(r *rig) { startVelocity(r, kgo.ReadCommitted()) }, killInCommit, "spending:",
		},
		{
			"the consumer reads uncommitted", "velocity", patch{},
			proxiedBroker, func(r *rig) { startVelocity(r, kgo.ReadUncommitted()) }, killBeforeEnd, "came twice",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := &rig{t: t, random: rand.New(rand.NewPCG(*seed, 0)), program: c.patch.build(t, "../../examples/"+c.program), servers: c.site.start(t)}
			c.start(r)
			r.warmUp()
			var err error
			for try := 0; try < 10 && err == nil; try++ {
				c.strike(r)
				err = r.verify()
			}
			if !errors.Is(err, errWrong) || !strings.Contains(err.Error(), c.says) {
				t.Fatalf("the check gives %v, want a wrong count with %q", err, c.says)
			}
			t.Log(err)
		})
	}
}

var noUndo = patch{"internal/ledger/undo.go", "if entry.TxID != s.head.Undo.TxID {", "if true {"}

// A patch replaces text that stands once in a file of the module.
type patch struct{ file, old, new string }

func (p patch) build(t *testing.T, dir string) string {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	if p.file != "" {
		original, err := filepath.Abs(filepath.Join("..", "..", p.file))
		must(err)
		source, err := os.ReadFile(original)
		must(err)
		if n := strings.Count(string(source), p.old); n != 1 {
			t.Fatalf("the patch no longer applies: %s has %q %d times", p.file, p.old, n)
		}
		temp := t.TempDir()
		patched, list := filepath.Join(temp, "patched.go"), filepath.Join(temp, "overlay.json")
		overlay, err := json.Marshal(map[string]map[string]string{"Replace": {original: patched}})
		must(err)
		must(os.WriteFile(patched, []byte(strings.Replace(string(source), p.old, p.new, 1)), 0o600))
		must(os.WriteFile(list, overlay, 0o600))
		t.Setenv("GOFLAGS", os.Getenv("GOFLAGS")+" -overlay="+list)
	}
	return testenv.Build(t, dir)
}
