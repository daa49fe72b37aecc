package layers

import (
	"go/build"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const root, module = "../..", "github.com/gotrident/go-trident/"

// layers has patterns of packages. A package is in the first layer that matches it, and imports only earlier ones.
var layers = [][]string{
	{"tuple", "drpc", "report", "internal/commit", "internal/jsonscan", "internal/keytable", "internal/netyield", "internal/words"},
	{"ops", "spouts", "states"},
	{"groups", "internal/rowcodec", "ops/internal/accumulate"},
	{"internal/plan", "internal/ledger"},
	{"internal/exec"},
	{"trident"},
	// From here on, the engine knows of none: each comes in through a contract.
	{"internal/assign", "internal/kafkawire", "internal/guarded"},
	{"ops/*", "spouts/*", "states/*", "trident/*"},
	{"groups/*"},
}

// plugIns is the first layer that must do without the engine's own packages, as a user's spout or store does.
const plugIns = 6

// clients has, for each library that is costly to link, the only packages that bring it in.
var clients = map[string][]string{
	"github.com/segmentio/kafka-go":  {"internal/kafkawire", "spouts/kafkaspout", "states/kafkastate", "groups/kafkagroup"},
	"github.com/redis/go-redis":      {"states/redisstate"},
	"github.com/bradfitz/gomemcache": {"states/memcachedstate"},
	"github.com/prometheus/":         {"trident/prommetrics"},
	"github.com/twmb/franz-go":       nil,
	"github.com/alicebob/miniredis":  nil,
}

func layerOf(name string) int {
	return slices.IndexFunc(layers, func(patterns []string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			matches, _ := path.Match(pattern, name)
			return matches
		})
	})
}

// imports gives those of every package that is no command, on any platform, with the module's path left out. It reads
// the files itself, since Go's test cache would not see what `go list` reads.
func imports(t *testing.T) map[string][]string {
	all, everywhere := map[string][]string{}, build.Default
	everywhere.UseAllFiles = true
	err := filepath.WalkDir(root, func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || dir == root {
			return err
		}
		if _, err := os.Stat(dir + "/go.mod"); err == nil || entry.Name()[0] == '.' || entry.Name() == "testdata" {
			return fs.SkipDir
		}
		if p, _ := everywhere.ImportDir(dir, 0); p.Name != "" && p.Name != "main" {
			name := strings.TrimPrefix(filepath.ToSlash(dir), root+"/")
			all[name] = nil
			for _, imported := range p.Imports {
				all[name] = append(all[name], strings.TrimPrefix(imported, module))
			}
		}
		return nil
	})
	if err != nil || len(all["trident"]) == 0 {
		t.Fatalf("found %d packages: %v", len(all), err)
	}
	return all
}

func TestImportsRunOneWay(t *testing.T) {
	all := imports(t)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		layer := layerOf(name)
		if layer < 0 {
			// An internal package with no layer is for tests or commands, and the library cannot import it.
			if !strings.Contains("/"+name, "/internal/") {
				t.Errorf("%s is in no layer: give it one", name)
			}
			continue
		}
		for _, imported := range all[name] {
			_, ours := all[imported]
			switch other := layerOf(imported); {
			case ours && (other < 0 || other >= layer):
				t.Errorf("%s imports %s, which is in no earlier layer", name, imported)
			case layer >= plugIns && slices.Contains([]string{"internal/plan", "internal/ledger", "internal/exec"}, imported):
				t.Errorf("%s imports %s, which a user's package could not", name, imported)
			}
		}
	}
}

func TestAClientComesOnlyWithItsOwnPackages(t *testing.T) {
	all := imports(t)
	reaches := func(name, client string) bool {
		found := []string{name}
		for i := 0; i < len(found); i++ {
			for _, next := range all[found[i]] {
				if !slices.Contains(found, next) {
					found = append(found, next)
				}
			}
		}
		return slices.ContainsFunc(found, func(name string) bool { return strings.HasPrefix(name, client) })
	}
	for client, owners := range clients {
		for name := range all {
			if got, want := layerOf(name) >= 0 && reaches(name, client), slices.Contains(owners, name); got != want {
				t.Errorf("%s links %s: got %t, want %t", name, client, got, want)
			}
		}
	}
}
