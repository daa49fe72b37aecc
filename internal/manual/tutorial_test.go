//go:build integration

package manual

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gotrident/go-trident/internal/testenv"
)

// A tutorial is a reader's directory, and the files that the page has yet to give.
type tutorial struct {
	*testing.T
	dir  string
	rest []snippet
	env  []string
}

// save writes the page's next file, which must have that name, and returns its text.
func (t *tutorial) save(name string, replacements ...string) string {
	t.Helper()
	for t.rest[0].file == "" {
		t.rest = t.rest[1:]
	}
	next := t.rest[0]
	if t.rest = t.rest[1:]; next.file != name {
		t.Fatalf("the next file is %s, want %s", next.file, name)
	}
	for i := 0; i < len(replacements); i += 2 {
		if !strings.Contains(next.text, replacements[i]) {
			t.Fatalf("%s has no %s to replace", name, replacements[i])
		}
	}
	if err := os.WriteFile(filepath.Join(t.dir, name), []byte(strings.NewReplacer(replacements...).Replace(next.text)), 0o600); err != nil {
		t.Fatal(err)
	}
	return next.text
}

func (t *tutorial) run(dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), t.env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v:\n%s", cmd, err, out)
	}
	return string(out)
}

// goOn runs the go command on some of the files from within this module, which lends them its requirements.
func (t *tutorial) goOn(files string, args ...string) string {
	t.Helper()
	for file := range strings.FieldsSeq(files) {
		args = append(args, filepath.Join(t.dir, file))
	}
	return t.run(".", "go", args...)
}

func TestTheTutorialDoesWhatItSays(test *testing.T) {
	page, kafka := read(test, root+"/docs/tutorial.md"), testenv.KafkaAddr(test)
	t := &tutorial{test, test.TempDir(), snippets("tutorial.md", page), []string{"KAFKA=" + kafka, "REDIS=" + testenv.RedisAddr(test)}}
	program := filepath.Join(t.dir, "revenue")

	t.save("job.go")
	sales := strings.Split(strings.TrimSpace(t.save("sales.json")), "\n")
	t.save("main.go")
	t.goOn("job.go main.go", "build", "-o", program)
	if out := t.run(t.dir, program); !strings.Contains(page, "go run .\n"+out+"```") {
		t.Errorf("from the file it prints %q, and the page says otherwise", out)
	}

	topic, web := testenv.Topic(t, kafka, 1), testenv.FreeAddr(t)
	own := `"` + topic + `"`
	t.save("main.go", `"sales"`, own, `"revenue"`, own, `"totals"`, own, "127.0.0.1:3772", "127.0.0.1:0", "127.0.0.1:3774", web)
	t.goOn("job.go main.go", "build", "-o", program)
	for _, want := range []string{"[[350]]", "[[700]]"} {
		testenv.Produce(t, kafka, topic, sales...)
		job := testenv.StartProgram(t, t.env, program)
		job.Await("Oslo's total", func(ctx context.Context) error { return answers(ctx, "http://"+web+"/drpc/total/oslo", want) })
		job.Kill()
	}

	t.save("job_test.go")
	t.save("servers_test.go")
	if out := t.goOn("job.go main.go job_test.go servers_test.go", "test", "-v", "-count=1", "-vet=off"); strings.Count(out, "--- PASS") != 2 {
		t.Errorf("want two tests to pass:\n%s", out)
	}
}

func answers(ctx context.Context, url, want string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	got, err := io.ReadAll(response.Body)
	if err == nil && string(got) != want {
		err = fmt.Errorf("got %s, want %s", got, want)
	}
	return err
}
