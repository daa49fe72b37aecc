package manual

import (
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A snippet is a fenced block of a page.
type snippet struct {
	language, text string
	// line is a directive that makes errors name the page's lines.
	line string
	// file is the name that the text before the block says to save it as, if any.
	file string
}

var (
	fenced  = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	savedAs = regexp.MustCompile("\\sas\\s`([\\w.]+)`[^`]*:\\s*$")
	isFile  = regexp.MustCompile(`(?m)^package `)
	hasFunc = regexp.MustCompile(`(?m)^func `)
	// A part of a program may make what only the rest would use.
	unused = regexp.MustCompile(`declared and not used|imported (as \w+ )?and not used`)
)

func snippets(page, text string) (all []snippet) {
	for _, at := range fenced.FindAllStringSubmatchIndex(text, -1) {
		s := snippet{language: text[at[2]:at[3]], text: text[at[4]:at[5]]}
		s.line = fmt.Sprintf("\n//line %s:%d\n", filepath.Base(page), strings.Count(text[:at[4]], "\n")+1)
		if name := savedAs.FindStringSubmatch(text[:at[0]]); name != nil {
			s.file = name[1]
		}
		all = append(all, s)
	}
	return all
}

type compiler struct {
	files    *token.FileSet
	packages types.Importer
	given    string
}

// newCompiler builds the packages that the given file imports, which are all that a snippet may.
func newCompiler(t *testing.T) compiler {
	c := compiler{files: token.NewFileSet(), given: read(t, "testdata/given.go")}
	given, err := parser.ParseFile(c.files, "given.go", c.given, parser.ImportsOnly)
	if err != nil {
		t.Fatal(err)
	}
	list := exec.CommandContext(t.Context(), "go", "list", "-export", "-deps", "-f", "{{.ImportPath}}={{.Export}}")
	for _, imported := range given.Imports {
		list.Args = append(list.Args, strings.Trim(imported.Path.Value, `"`))
	}
	list.Stderr = t.Output()
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	exports := map[string]string{}
	for line := range strings.Lines(string(out)) {
		path, export, _ := strings.Cut(strings.TrimSpace(line), "=")
		exports[path] = export
	}
	c.packages = importer.ForCompiler(c.files, "gc", func(path string) (io.ReadCloser, error) {
		if exports[path] == "" {
			return nil, errors.New("add it to testdata/given.go")
		}
		return os.Open(exports[path])
	})
	return c
}

// compile checks each whole file with those that the page has had before it, and then all the parts as one file.
func (c compiler) compile(page, text string) (err error) {
	whole := map[string]string{}
	var declarations, statements, ends string
	for _, s := range snippets(page, text) {
		switch {
		case s.language != "go":
		case isFile.MatchString(s.text):
			whole[s.file] = s.line + s.text
			err = errors.Join(err, c.check(true, slices.Collect(maps.Values(whole))...))
		case hasFunc.MatchString(s.text):
			declarations += s.line + s.text
		default:
			statements, ends = statements+"{"+s.line+s.text, ends+"}"
		}
	}
	return errors.Join(err, c.check(false, c.given+declarations+"\nfunc _() {"+statements+ends+"}"))
}

func (c compiler) check(whole bool, sources ...string) (all error) {
	var files []*ast.File
	for _, source := range sources {
		file, err := parser.ParseFile(c.files, "given.go", source, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		files = append(files, file)
	}
	config := types.Config{Importer: c.packages, Error: func(err error) {
		if whole || !unused.MatchString(err.Error()) {
			all = errors.Join(all, err)
		}
	}}
	_, _ = config.Check("main", c.files, files, nil) // It returns the first of the errors that it has reported.
	return all
}

func TestSnippets(t *testing.T) {
	c := newCompiler(t)
	pages, err := filepath.Glob(root + "/docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	for _, page := range append(pages, root+"/README.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			if err := c.compile(page, read(t, page)); err != nil {
				t.Error(err)
			}
		})
	}
	t.Run("wrong ones are caught", func(t *testing.T) {
		for code, want := range map[string]string{
			"top.NewStreams()":             "top.NewStreams undefined",
			"   ops.Split(count, word)":    "cannot use count",
			"func f() int { return word }": "cannot use word",
			`package main; import "os"`:    "imported and not used",
			"x := )":                       "expected operand",
		} {
			err := c.compile("page.md", "Text\n```go\n"+code+"\n```\n")
			if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "page.md:3") {
				t.Errorf("%s: got %v, want %q at page.md:3", code, err, want)
			}
		}
	})
}
