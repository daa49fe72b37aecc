package spouts_test

import (
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gotrident/go-trident/spouts"
)

// write makes up a path if it is given none.
func write(tb testing.TB, path, text string) string {
	tb.Helper()
	if path == "" {
		path = filepath.Join(tb.TempDir(), "in.txt")
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

func TestFilesResumesOnlyOverTheSameText(t *testing.T) {
	large := strings.Repeat(strings.Repeat("0123456789", 30)+"\n", 1000) // more than a block
	for name, c := range map[string]struct {
		before, after string
		want          []string
		err           string
	}{
		"same":                      {before: "a\nb", after: "a\nb"},
		"grown":                     {before: "a\n", after: "a\n\nb\n", want: []string{"", "b"}},
		"grown in UTF-16":           {before: utf16Text("é\n", false), after: utf16Text("é\nü\n", false), want: []string{"ü"}},
		"grown, large":              {before: large, after: large + "b", want: []string{"b"}},
		"last line ended":           {before: "abc", after: "abc\n"},
		"last line half ended":      {before: "abc", after: "abc\r"},
		"last line ended by LF":     {before: "abc", after: "abc\nb", want: []string{"b"}},
		"last line ended by CRLF":   {before: "abc", after: "abc\r\n\r\nb", want: []string{"", "b"}},
		"CRLF completed":            {before: "abc\r", after: "abc\r\nb", want: []string{"b"}},
		"last line grown":           {before: "a\nb", after: "a\nbc\n", err: ":2: the line was read when it had no newline"},
		"last line grown after CR":  {before: "abc\r", after: "abc\r\r\n", err: ":1: the line was read when it had no newline"},
		"last line grown by CR":     {before: "abc", after: "abc\rd\n", err: ":1: the line was read when it had no newline"},
		"shorter":                   {before: "a\nb\n", after: "a\n", err: " is shorter than the 4 bytes"},
		"emptied":                   {before: "a\n", after: "", err: " is shorter"},
		"rewritten":                 {before: "a\nb\n", after: "x\nb\nc\n", err: " has changed"},
		"changed in a middle block": {before: large + "a" + large, after: large + "b" + large, err: " has changed"},
	} {
		t.Run(name, func(t *testing.T) {
			path := write(t, "", c.before)
			first := mustRead(t, spouts.Files(line, path), nil, nil)
			write(t, path, c.after)
			d, err := read(t, spouts.Files(line, path), first.at, nil)
			equal(t, "new lines", d.records, c.want)
			replay, replayErr := read(t, spouts.Files(line, path), nil, first.at)
			if strings.HasPrefix(c.after, c.before) {
				equal(t, "replay", strings.Join(replay.records, "\n"), strings.Join(first.records, "\n"))
				equal(t, "the replay's error", replayErr, nil)
			} else {
				failsWith(t, replayErr, path+c.err)
			}
			if c.err != "" {
				failsWith(t, err, path+c.err)
				return
			}
			equal(t, "error", err, nil)
			equal(t, "replay of the new lines", mustRead(t, spouts.Files(line, path), first.at, d.at).records, c.want)
			equal(t, "lines after those", mustRead(t, spouts.Files(line, path), d.at, nil).records, nil)
		})
	}
}

func TestFilesKeepsEachPathsPosition(t *testing.T) {
	t.Chdir(t.TempDir())
	paths := []string{write(t, "a", "1\n2"), write(t, "empty", ""), "./a", write(t, "a#2", "3")}
	want := []string{"1", "2", "1", "2", "3"}
	if os.WriteFile("\xff", []byte("4"), 0o600) == nil { // Some file systems take only UTF-8 names.
		paths, want = append(paths, "\xff"), append(want, "4")
	}
	d := mustOpen(t, spouts.Files(line, paths...), nil)
	defer d.source.Close()
	for i := range want {
		d.mustStep(t, 1)
		encoded, _ := json.Marshal(d.at)
		var stored spouts.Positions
		if err := json.Unmarshal(encoded, &stored); err != nil {
			t.Fatal(err)
		}
		equal(t, "the rest", mustRead(t, spouts.Files(line, paths...), stored, nil).records, want[i+1:])
	}
	equal(t, "lines", d.records, want)
}

func TestFilesSaysWhenAPathIsGone(t *testing.T) {
	gone, kept := write(t, "", "a\n"), write(t, "", "b\n")
	d := mustOpen(t, spouts.Files(line, gone, kept), nil)
	defer d.source.Close()
	d.mustStep(t, 1)
	afterGone := maps.Clone(d.at)
	d.mustStep(t, 1)

	_, err := read(t, spouts.Files(line, kept), nil, d.at)
	failsWith(t, err, filepath.ToSlash(gone), "not among the paths")
	equal(t, "a replay without it", mustRead(t, spouts.Files(line, kept), afterGone, d.at).records, []string{"b"})
	if log := mustRead(t, spouts.Files(line, kept), afterGone, nil).log.String(); !strings.Contains(log, filepath.ToSlash(gone)) {
		t.Errorf("the log has %q, want a warning that names %s", log, gone)
	}
}

func TestFilesRefusesEveryBadPathBeforeReading(t *testing.T) {
	dir := t.TempDir()
	missing := filepath.Join(dir, "missing")
	spout := spouts.Files(line, write(t, "", "a\n"), missing, dir, os.DevNull)
	_, beginErr := spout.Begin(t.Context(), slog.New(slog.DiscardHandler))
	_, openErr := open(t, spout, nil, nil)
	for _, err := range []error{beginErr, openErr} {
		failsWith(t, err, missing, dir+" is a directory", os.DevNull+" is a pipe or a device", "spouts.Lines")
		if !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%v does not wrap fs.ErrNotExist", err)
		}
	}
}

// BenchmarkFiles measures Next alone, which is the part that does not spread over cores, and then with Emit.
func BenchmarkFiles(b *testing.B) {
	text := strings.Repeat("the quick brown fox jumps over the lazy dog\n", 1<<20)
	spout := spouts.Files(line, write(b, "", text))
	for name, use := range map[string]func(spouts.Piece){
		"next": func(piece spouts.Piece) { piece.Release() },
		"emit": discard(b, spout.Info().Fields),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				source, err := spout.Open(b.Context(), spouts.Span{Logger: slog.New(slog.DiscardHandler)})
				if err != nil {
					b.Fatal(err)
				}
				for piece, err := source.Next(b.Context(), noLimit); err == nil; piece, err = source.Next(b.Context(), noLimit) {
					use(piece)
				}
				source.Close()
			}
		})
	}
}
