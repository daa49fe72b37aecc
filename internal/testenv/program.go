package testenv

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Program is one run of a program under test. It is killed when its test ends, and the end of its
// output is shown if the test failed. The flag -artifacts keeps all of it.
type Program struct {
	t       testing.TB
	name    string
	output  string // the file's path
	process *process
	killed  bool
}

// Build compiles the main package in dir, which may belong to another module, and returns the
// program's path.
func Build(t testing.TB, dir string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), filepath.Base(dir))
	cmd := exec.Command("go", "build", "-o", path, ".")
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", dir, err, out)
	}
	return path
}

// StartProgram starts a program in an empty directory, which is also its home and its place for
// temporary files. Each of env is "KEY=value".
func StartProgram(t testing.TB, env []string, path string, args ...string) *Program {
	t.Helper()
	output, err := os.CreateTemp(t.ArtifactDir(), filepath.Base(path)+time.Now().Format("-150405.000-*.log"))
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = t.TempDir(), output, output
	cmd.Env = append(append(os.Environ(), "HOME="+cmd.Dir, "TMPDIR="+cmd.Dir), env...)
	p := &Program{t: t, name: filepath.Base(path), output: output.Name()}
	if p.process, err = startProcess(cmd); err != nil {
		t.Fatalf("starting %s: %v", path, err)
	}
	t.Cleanup(func() {
		p.process.kill()
		if t.Failed() && !p.killed {
			t.Logf("the output of %s ends:\n%s", p.name, lastLines(p.Output()))
		}
	})
	return p
}

// Output is all that the program has printed.
func (p *Program) Output() string {
	p.t.Helper()
	output, err := os.ReadFile(p.output)
	if err != nil {
		p.t.Fatal(err)
	}
	return string(output)
}

// Ended reports whether the program has ended.
func (p *Program) Ended() bool {
	select {
	case <-p.process.exited:
		return true
	default:
		return false
	}
}

// Await polls check until it returns nil, and fails the test if the program ends first.
func (p *Program) Await(what string, check func(context.Context) error) {
	p.t.Helper()
	await(p.t, what, func(ctx context.Context) error {
		ended := p.Ended()
		err := check(ctx)
		if err != nil && ended {
			return backoff.Permanent(fmt.Errorf("%s ended with %v: %w", p.name, p.process.cmd.ProcessState, err))
		}
		return err
	})
}

// AwaitLine waits until one line of the output has all the texts.
func (p *Program) AwaitLine(texts ...string) {
	p.t.Helper()
	p.Await("a line of "+p.name, func(context.Context) error {
	lines:
		for line := range strings.Lines(p.Output()) {
			for _, text := range texts {
				if !strings.Contains(line, text) {
					continue lines
				}
			}
			return nil
		}
		return fmt.Errorf("none has %q", texts)
	})
}

// Wait waits for the program to end, and returns its exit status and its last line.
func (p *Program) Wait() (status int, lastLine string) {
	p.t.Helper()
	await(p.t, "the end of "+p.name, func(ctx context.Context) error {
		select {
		case <-p.process.exited:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	output := strings.TrimSpace(p.Output())
	return p.process.cmd.ProcessState.ExitCode(), output[strings.LastIndexByte(output, '\n')+1:]
}

// Kill ends the program as kill -9 does, and waits until it is gone.
func (p *Program) Kill() {
	p.killed = !p.Ended()
	p.process.kill()
}

// Terminate sends SIGTERM.
func (p *Program) Terminate() {
	p.t.Helper()
	p.signal("terminating", (*process).terminate)
}

// Quit ends a Go program with SIGQUIT, and returns the stacks of its goroutines.
func (p *Program) Quit() (stacks string) {
	p.t.Helper()
	before := len(p.Output())
	p.signal("quitting", (*process).quit)
	p.Wait()
	p.killed = true
	return p.Output()[before:]
}

// Pause freezes the program.
func (p *Program) Pause() {
	p.t.Helper()
	p.signal("pausing", (*process).pause)
}

// Resume lets a paused program go on.
func (p *Program) Resume() {
	p.t.Helper()
	p.signal("resuming", (*process).resume)
}

func (p *Program) signal(doing string, send func(*process) error) {
	p.t.Helper()
	if err := send(p.process); err != nil {
		p.t.Fatalf("%s %s: %v", doing, p.name, err)
	}
}
