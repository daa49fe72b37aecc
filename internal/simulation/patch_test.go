//go:build integration || chaos

package simulation

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A patch replaces text that stands once in a file below internal. In the new text, MUTANT is true only while the
// patch's mutant runs, so that one build serves them all.
type patch struct{ file, old, new string }

// selector is added to each package that is patched.
const selector = `package %s

import "os"

var runningMutant = os.Getenv("TRIDENT_MUTANT")

func either[T any](mutant bool, broken, sound T) T {
	if mutant {
		return broken
	}
	return sound
}
`

// overlay writes the patched files, and the list of them that the go command takes.
func overlay(t *testing.T, all []mutant) (list string) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	sources := map[string]string{}
	for _, m := range all {
		for _, p := range m.patches {
			file, err := filepath.Abs(filepath.Join("..", p.file))
			must(err)
			if sources[file] == "" {
				source, err := os.ReadFile(file)
				must(err)
				sources[file] = string(source)
			}
			if n := strings.Count(sources[file], p.old); n != 1 {
				t.Fatalf("the patch no longer applies: %s has %q %d times", p.file, p.old, n)
			}
			sources[file] = strings.Replace(sources[file], p.old, strings.ReplaceAll(p.new, "MUTANT", fmt.Sprintf("(runningMutant == %q)", m.name)), 1)
			sources[filepath.Join(filepath.Dir(file), "mutant.go")] = fmt.Sprintf(selector, filepath.Dir(p.file))
		}
	}
	dir, replace := t.TempDir(), map[string]string{}
	for file, source := range sources {
		replace[file] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		must(os.WriteFile(replace[file], []byte(source), 0o600))
	}
	data, err := json.Marshal(struct{ Replace map[string]string }{replace})
	must(err)
	list = filepath.Join(dir, "overlay.json")
	must(os.WriteFile(list, data, 0o600))
	return list
}

// A runner runs a simulation's seeds on one mutant.
type runner func(m mutant, args ...string) ([]byte, error)

func buildPatched(t *testing.T, list, path string) runner {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "mutant")
	if out, err := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-overlay", list, "-o", binary, path).CombinedOutput(); err != nil {
		t.Fatalf("the patched source does not compile: %v\n%s", err, out)
	}
	return func(m mutant, args ...string) ([]byte, error) {
		run := exec.CommandContext(t.Context(), binary, append(args, "-test.run=^TestSeeds$")...)
		run.Env = append(os.Environ(), "TRIDENT_MUTANT="+m.name)
		return run.CombinedOutput()
	}
}
