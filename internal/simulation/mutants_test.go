//go:build integration

package simulation

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var mutantSeeds = flag.Int("mutant-seeds", 0, "run each mutant for so many seeds, to see what share catches it, and not only until one does")

// A patch replaces text that stands once in a file of package ledger, or of the package that its path names.
type patch struct{ file, old, new string }

var mutants = []struct {
	name    string
	patches []patch
	want    verdict
}{
	{"no fence: the epoch is not raised, but stamps stay", []patch{{
		"takeover.go", "\tsurveyed := s.head\n",
		"\tsurveyed := s.head\nif surveyed.Job == log.Job && surveyed.Store == s.store.id { return nil }\n",
	}}, wrongAtCommit},
	{"no fence: a write does not require the head", []patch{{
		"shard.go", "append(guards, s.guard())", "guards",
	}}, wrongCount},
	{"no undo", []patch{{
		"undo.go", "if entry.TxID != s.head.Undo.TxID {", "if true {",
	}}, wrongCount},
	{"a take-over ignores a stamp that is not the log's", []patch{{
		"head.go", "\treturn astray\n", "\treturn clean\n",
	}}, wrongCount},
	{"a write requires the epoch but not the stamp", []patch{{
		"shard.go", "\tdata := encode(next)\n", `	data := encode(next)
	if next.Epoch == s.head.Epoch {
		if err := s.readHead(ctx); err != nil { return err }
		if s.head.Epoch != next.Epoch { return states.ErrConflict }
	}
`,
	}, {
		"shard.go", "if !bytes.Equal(values[len(keys)], s.headData) {",
		"if h, _ := parseHead(s.lane, bytes.Clone(values[len(keys)])); h.Epoch != s.head.Epoch {",
	}}, wrongCount},
	{"a query takes the latest value", []patch{{
		"reader.go", "\t\tcase inUndoList && r.kind == states.Transactional:\n",
		"\t\tcase true:\nr.values[row] = entry.Value\n\t\tcase inUndoList && r.kind == states.Transactional:\n",
	}}, wrongAnswer},
	{"a transactional batch's range is not logged", []patch{{
		"commit.go", "\tnext.Open = open\n", "",
	}}, wrongCount},
	{"windows expire by the uncommitted watermark", []patch{{
		"../exec/windows.go", "x.take(&x.expires, clock.committed, expire)", "x.take(&x.expires, clock.after, expire)",
	}}, deletedEarly},
	{"ids expire by the uncommitted watermark", []patch{{
		"../exec/dedupe.go", "d.clock().committed, d.expire)", "d.clock().after, d.expire)",
	}, {
		"../exec/dedupe.go", "case last < d.clock().committed:", "case last < d.clock().after:",
	}}, wrongCount},
	{"a partial replay adopts its first try's clocks", []patch{{
		"../exec/clock.go", "logged != nil && !b.partial", "logged != nil",
	}}, wrongCount},
	{"a whole replay does not adopt its first try's clocks", []patch{{
		"../exec/clock.go", "logged != nil && !b.partial", "logged != nil && false",
	}}, wrongCount},
	{"a take-over forgets the clocks", []patch{{
		"streams.go", "\t\tlive[Clocks] = clocks\n", "_ = clocks\n",
	}}, wrongCount},
	{"the watermark follows the fastest partition", []patch{{
		"../exec/watermark.go", "min(slowest, fastest)", "fastest",
	}}, wrongCount},
	{"the index purges a page in the batch that reads it", []patch{{
		"../exec/index.go", "{ x.trash[key] = true }", "{ delete(x.writes, key); x.ledger().Purge(key) }",
	}}, wrongError},
	{"a session that is taken into another is purged, with no tombstone", []patch{{
		"../exec/sessions.go", "s.put(oldKeys[next], s.stored[next], old[next], nil)", "s.ledger().Purge(oldKeys[next])",
	}}, deletedEarly},
	{"a failed batch's output stays staged", []patch{{
		"commit.go", "l.session.Discard()", "",
	}}, wrongCount},
}

// TestMutants takes one rule out of the real source at a time. An error alone does not count as finding that: the
// simulation must show a wrong number, unless the engine itself detects the damage and can never go on.
func TestMutants(t *testing.T) {
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			args := []string{"-seeds=10000", "-until=" + string(m.want)}
			if *mutantSeeds > 0 {
				args = []string{"-seeds=" + strconv.Itoa(*mutantSeeds)}
			}
			out, err := runPatched(t, m.patches, args...)
			found := regexp.MustCompile(`\d+ of \d+ seeds: .*`).FindAllString(string(out), -1)
			t.Log(strings.Join(found, "; "))
			if err == nil || !strings.Contains(strings.Join(found, "\n"), string(m.want)) {
				t.Errorf("no seed ended in a %s (%v):\n%s", m.want, err, out)
			}
		})
	}
}

// Few seeds can afford batches above the real limit. With this one nearly all have them. It also shows that patching
// alone fails no seed.
func TestMutantsControlWithTinyWrites(t *testing.T) {
	if out, err := runPatched(t, []patch{{"commit.go", "maxWriteBytes = 512 << 10", "maxWriteBytes = 32"}}, "-seeds="+strconv.Itoa(max(*mutantSeeds, 500))); err != nil {
		t.Errorf("%v:\n%s", err, out)
	}
}

func runPatched(t *testing.T, patches []patch, args ...string) ([]byte, error) {
	t.Helper()
	dir := t.TempDir()
	binary := filepath.Join(dir, "mutant")
	build := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-overlay", overlay(t, dir, patches), "-o", binary)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("the patched source does not compile: %v\n%s", err, out)
	}
	return exec.CommandContext(t.Context(), binary, append(args, "-test.run=^TestSeeds$")...).CombinedOutput()
}

// overlay writes the patched files, and the list of them that the go command takes.
func overlay(t *testing.T, dir string, patches []patch) (list string) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	replace := map[string]string{}
	for _, p := range patches {
		original, err := filepath.Abs(filepath.Join("..", "ledger", p.file))
		must(err)
		from, patched := original, filepath.Join(dir, filepath.Base(p.file))
		if replace[original] != "" {
			from = patched
		}
		source, err := os.ReadFile(from)
		must(err)
		if n := strings.Count(string(source), p.old); n != 1 {
			t.Fatalf("the patch no longer applies: %s has %q %d times", p.file, p.old, n)
		}
		must(os.WriteFile(patched, []byte(strings.Replace(string(source), p.old, p.new, 1)), 0o600))
		replace[original] = patched
	}
	data, err := json.Marshal(struct{ Replace map[string]string }{replace})
	must(err)
	list = filepath.Join(dir, "overlay.json")
	must(os.WriteFile(list, data, 0o600))
	return list
}
