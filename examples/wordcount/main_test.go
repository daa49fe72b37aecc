package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
)

const asProgram = "WORDCOUNT_TEST_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	m.Run()
}

type result struct {
	Counts, Stderr string
	Status         int
}

// wordcount runs the program in a directory with the given files. It leaves the plan out of the result.
func wordcount(t *testing.T, files map[string]string, stdin string, args ...string) result {
	t.Helper()
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = t.TempDir(), strings.NewReader(stdin), &stdout, &stderr
	// The race detector would otherwise wait a second at each exit.
	cmd.Env = append(os.Environ(), asProgram+"=1", "GORACE=atexit_sleep_ms=0", "GOCOVERDIR="+t.TempDir())
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(cmd.Dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	plan, counts, _ := strings.Cut(stdout.String(), "\n\n")
	if counts != "" && !strings.HasPrefix(plan, "topology wordcount") {
		t.Errorf("the output starts with %q, want the plan", plan)
	}
	return result{counts, stderr.String(), cmd.ProcessState.ExitCode()}
}

func check(t *testing.T, want, got result) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%.2000s", diff)
	}
}

func TestTheSample(t *testing.T) {
	check(t, result{Counts: `16 words, 12 distinct
         4  the
         2  bird
         1  a
         1  and
         1  barked
         1  cat
         1  dog
         1  flew
         1  mat
         1  on

DRPC words("cat the dog"):
[[6]]
`}, wordcount(t, nil, ""))
}

func inUTF16(text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		data = append(data, byte(unit), byte(unit>>8))
	}
	return string(data)
}

func TestTheFormOfTheTextChangesNoCount(t *testing.T) {
	want := result{Counts: "4 words, 3 distinct\n         2  the\n         1  café\n         1  cat\n\nDRPC words(\"the café\"):\n[[3]]\n"}
	for name, text := range map[string]string{
		"plain":              "the cat\nthe café\n",
		"CRLF":               "the cat\r\nthe café\r\n",
		"CR":                 "the cat\rthe café\r",
		"byte-order mark":    "\ufeffthe cat\nthe café\n",
		"UTF-16":             inUTF16("the cat\r\nthe café\r\n"),
		"a combining accent": "the cat\nthe cafe\u0301\n",
		"no last newline":    "the cat\nthe café",
		"other white space":  "\n\t the\u00a0cat \n\n\fthe\u3000café\n\n",
		"a line of 1 MB":     "the" + strings.Repeat(" ", 1<<20) + "cat\nthe café\n",
	} {
		t.Run(name, func(t *testing.T) {
			check(t, want, wordcount(t, map[string]string{"in": text}, "", "-query", "the café", "in"))
			check(t, want, wordcount(t, nil, text, "-query", "the café", "-"))
		})
	}
	t.Run("a combining accent in the query", func(t *testing.T) {
		if got := wordcount(t, nil, "café", "-query", "cafe\u0301", "-"); !strings.HasSuffix(got.Counts, "[[1]]\n") {
			t.Errorf("got %+v", got)
		}
	})
	t.Run("two files", func(t *testing.T) {
		check(t, want, wordcount(t, map[string]string{"a": "the cat", "b": "\ufeffthe café"}, "", "-query", "the café", "a", "b"))
	})
}

func TestUnusualText(t *testing.T) {
	for name, c := range map[string]struct{ text, counts, reply string }{
		"none":               {"", "0 words, 0 distinct\n", "[[0]]"},
		"1 MB of words":      {strings.Repeat("cat ", 1<<18), "262144 words, 1 distinct\n    262144  cat\n", "[[262144]]"},
		"a word of 1 MB":     {strings.Repeat("x", 1<<20), "1 words, 1 distinct\n         1  " + strings.Repeat("x", 60) + "...\n", "[[0]]"},
		"bytes that are raw": {"\x1b[2J caf\xe9", "2 words, 2 distinct\n         1  \"\\x1b[2J\"\n         1  \"caf\\xe9\"\n", "[[0]]"},
	} {
		t.Run(name, func(t *testing.T) {
			want := result{Counts: c.counts + "\nDRPC words(\"cat\"):\n" + c.reply + "\n"}
			check(t, want, wordcount(t, map[string]string{"in": c.text}, "", "-query", "cat", "in"))
		})
	}
}

func TestBadArguments(t *testing.T) {
	for cause, args := range map[string][]string{
		"absent: ":                  {"in", "absent"},
		". is a directory":          {"."},
		"-query comes after a file": {"in", "-query", "cat"},
		"must be the only input":    {"in", "-"},
		"usage: wordcount":          {"-top"},
	} {
		t.Run(cause, func(t *testing.T) {
			got := wordcount(t, map[string]string{"in": "cat"}, "", args...)
			if got.Status == 0 || got.Counts != "" || !strings.Contains(got.Stderr, cause) {
				t.Errorf("got %+v, want a failure with no counts", got)
			}
		})
	}
}

func TestAnInterruptedRunPrintsNoCounts(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var out strings.Builder
	err := run(ctx, &out, "cat", nil)
	if err == nil || !strings.Contains(err.Error(), "interrupted") || strings.Contains(out.String(), "distinct") {
		t.Errorf("got %v after:\n%s", err, &out)
	}
}

func TestItLinksNoClientOfAServer(t *testing.T) {
	list, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil || !strings.Contains(string(list), "go-trident/trident\n") {
		t.Fatalf("go list: %v\n%s", err, list)
	}
	for name := range strings.FieldsSeq(string(list)) {
		if strings.Contains(name, "kafka") || strings.Contains(name, "redis") || strings.Contains(name, "memcache") {
			t.Errorf("it links %s", name)
		}
	}
}
