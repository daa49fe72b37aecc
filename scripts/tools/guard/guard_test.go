// Package guard tests scripts/install-guard, on small modules that stand in for the library and its clients.
package guard

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

type files = map[string]string

const (
	peersMod = "module peers\nrequire github.com/redis/go-redis/v9 v9.0.0\n"
	redis    = `import _ "github.com/redis/go-redis/v9"` + "\n"
	metrics  = `import _ "github.com/prometheus/common"` + "\n"
)

// sound passes every guard.
var sound = files{
	"library.mod":                 "module m\n",
	"peers.mod":                   peersMod + "require (\n\texample.com/Peer v1.0.0\n\texample.com/shared v1.0.0 // indirect\n)\n",
	"modules/m@v1/go.mod":         "module m\n",
	"modules/cache/download/m/@v": "",
	"modules/cache/download/example.com/shared/@v":           "",
	"modules/cache/download/github.com/redis/go-redis/v9/@v": "",
	"go.mod": `module app
go 1.26
require github.com/redis/go-redis/v9 v9.0.0
require github.com/prometheus/common v0.1.0
replace github.com/redis/go-redis/v9 => ./one
replace github.com/prometheus/common => ./two`,
	"main.go":      "package main\n" + redis + "func main() {}",
	"core/core.go": "package core",
	"one/go.mod":   "module github.com/redis/go-redis/v9",
	"one/one.go":   "package redis",
	"two/go.mod":   "module github.com/prometheus/common",
	"two/two.go":   "package common",
}

func TestEachGuardCatchesItsBreak(t *testing.T) {
	script, err := filepath.Abs("../../install-guard")
	if err != nil {
		t.Fatal(err)
	}
	const replace, peers, program, core = "replace library.mod", "peers peers.mod modules m@v1", "program app", "core ./core"
	for _, test := range []struct {
		args    string
		changes files
		want    string
	}{
		{replace, nil, ""},
		{replace, files{"library.mod": "module m\nreplace a.com/a => ../a"}, "has a replace"},
		{replace, files{"library.mod": "module m\nexclude a.com/a v1.0.0"}, "or an exclude"},
		{replace, files{"library.mod": "nonsense"}, "unknown directive"},
		{peers, nil, ""},
		{peers, files{"modules/m@v1/bench/peers/loop.go": ""}, "holds bench/peers"},
		{peers, files{"modules/cache/download/example.com/!peer/@v": ""}, "users download example.com/Peer"},
		{peers, files{"peers.mod": peersMod}, "cannot tell what the peers need"},
		{"peers peers.mod modules m@v2", nil, "lacks m@v2"},
		{program, nil, ""},
		{program, files{"main.go": "package main\n" + redis + metrics + "func main() {}"}, "github.com/prometheus/common"},
		{program, files{"main.go": "package main\nfunc main() {}"}, "cannot tell what the program links"},
		{core, nil, ""},
		{core, files{"core/core.go": "package core\n" + redis}, "github.com/redis/go-redis/v9"},
		{core, files{"core/core.go": "package core\n" + metrics}, "github.com/prometheus/common"},
	} {
		dir, texts, tree := t.TempDir(), maps.Clone(sound), fstest.MapFS{}
		maps.Copy(texts, test.changes)
		for name, text := range texts {
			tree[name] = &fstest.MapFile{Data: []byte(text)}
		}
		if err := os.CopyFS(dir, tree); err != nil {
			t.Fatal(err)
		}
		run := func(name string, args ...string) (string, error) {
			cmd := exec.CommandContext(t.Context(), name, args...)
			cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOWORK=off", "GOPROXY=off")
			out, err := cmd.CombinedOutput()
			return string(out), err
		}
		if test.args == program {
			if out, err := run("go", "build", "-buildvcs=false", "-o", "app", "."); err != nil {
				t.Fatal(out, err)
			}
		}
		if out, err := run(script, strings.Fields(test.args)...); (err == nil) != (test.want == "") || !strings.Contains(out, test.want) {
			t.Errorf("%s with %q: got %v and %q, want %q", test.args, test.changes, err, out, test.want)
		}
	}
}
