package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var sources = map[string]string{
	"go.mod": "module example.com/m\ngo 1.26",
	"a/a.go": `package a
import "example.com/m/internal/b"
type Status = b.Status
type Job struct{ engine b.Engine }
type Store interface{ Get() }
func Run(n int) {}`,
	"internal/b/b.go": `package b
type Status struct{ Lanes []Lane }
type Lane struct{ Name string }
func (*Lane) Up() {}
type Engine struct{ Workers int }`,
	"c/c.go":      "package c\nconst C = 1",
	"cmd/main.go": "package main\nfunc Exported() {}\nfunc main() {}",
}

func TestOnlyIncompatibleChangesFail(t *testing.T) {
	dir := t.TempDir()
	write := func(old, by string) {
		for name, text := range sources {
			path := filepath.Join(dir, name)
			if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, old, by)), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	write("", "")
	file := filepath.Join(dir, "api")
	if err := run(true, dir, file); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ old, by, want string }{
		{"", "", ""},
		{"func Run", "func Stop() {}\nfunc Run", ""},
		{"Workers", "Crew", ""},
		{"Exported", "Other", ""},
		{"func Run", "func Start", "m/a: Run: removed"},
		{"n int", "n int64", "Run: changed from func(int) to func(int64)"},
		{"Get()", "Get(); Put()", "Store.Put: added"},
		{"Name string", "Title string", "Lane.Name: removed"},
		{"Up()", "Down()", "(*Lane).Up: removed"},
		{"package c", "package main", "m/c: removed"},
	} {
		write(c.old, c.by)
		if err := run(false, dir, file); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %q for %q, got the error %v, want %q", c.by, c.old, err, c.want)
		}
	}
}
