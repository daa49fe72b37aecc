package testenv

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Server is a private server process. It is killed when its test ends, and the end of its log is
// shown if the test failed. Its methods are not safe for concurrent use.
type Server struct {
	Addr string // HOST:PORT, the same after a restart
	Dir  string // its working directory, with its data and server.log

	t       testing.TB
	name    string
	port    string
	command []string
	answers func(context.Context) error
	process *process // nil while the server is down
}

// newServer reserves a port and a directory. The caller sets command and answers.
func newServer(t testing.TB, kind string) *Server {
	t.Helper()
	port := reservePort(t)
	// Not t.TempDir: a comma from the test's name would split Kafka's log.dirs.
	dir, err := os.MkdirTemp("", "trident-"+kind+"-")
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{Addr: loopback(port), Dir: dir, t: t, name: kind + " at " + loopback(port), port: port}
	t.Cleanup(func() {
		s.Kill()
		if t.Failed() {
			t.Logf("the log of %s ends:\n%s", s.name, s.logTail())
		}
		if err := os.RemoveAll(dir); err != nil {
			t.Error(err)
		}
	})
	return s
}

// Start starts the server again after [Server.Kill] or [Server.Stop], on the same port and
// directory, and waits until it answers.
func (s *Server) Start() {
	s.t.Helper()
	s.launch()
	s.awaitAnswer()
}

// Launch is like [Server.Start], but does not wait. The check that it returns passes once the
// server answers.
func (s *Server) Launch() (answers func(context.Context) error) {
	s.t.Helper()
	s.launch()
	return s.answers
}

// Kill ends the server as kill -9 does, and waits until it is gone. It does nothing if the server
// is down.
func (s *Server) Kill() {
	if s.process != nil {
		s.process.kill()
		s.process = nil
	}
}

// Stop asks the server to shut down cleanly, and waits until it has.
func (s *Server) Stop() {
	s.t.Helper()
	s.signal("stopping", (*process).terminate)
	select {
	case <-s.process.exited:
		s.process = nil
	case <-time.After(patience):
		s.t.Fatalf("%s did not stop in %v", s.name, patience)
	}
}

// Pause freezes the server. Its connections stay open, and new ones are queued, unanswered.
func (s *Server) Pause() {
	s.t.Helper()
	s.signal("pausing", (*process).pause)
}

// Resume lets a paused server go on.
func (s *Server) Resume() {
	s.t.Helper()
	s.signal("resuming", (*process).resume)
}

func (s *Server) up() bool { return s.process != nil && !s.process.paused }

func (s *Server) signal(doing string, send func(*process) error) {
	s.t.Helper()
	if s.process == nil {
		s.t.Fatalf("%s %s: it is down; call Start first", doing, s.name)
	}
	if err := send(s.process); err != nil {
		s.t.Fatalf("%s %s: %v", doing, s.name, err)
	}
}

func (s *Server) launch() {
	s.t.Helper()
	if s.process != nil {
		s.t.Fatalf("starting %s: it is running; call Kill or Stop first", s.name)
	}
	log, err := os.OpenFile(s.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		s.t.Fatal(err)
	}
	defer log.Close()
	cmd := exec.Command(s.command[0], s.command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.Dir, log, log
	if s.process, err = startProcess(cmd); err != nil {
		s.t.Fatalf("starting %s: %v", s.name, err)
	}
}

func (s *Server) awaitAnswer() {
	s.t.Helper()
	await(s.t, s.name, func(ctx context.Context) error {
		select {
		case <-s.process.exited:
			return backoff.Permanent(fmt.Errorf("it ended with %v", s.process.cmd.ProcessState))
		default:
			return s.answers(ctx)
		}
	})
}

// ask sends one line to the server, and returns the first line of the reply.
func (s *Server) ask(ctx context.Context, request string) (string, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.Addr)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if _, err := io.WriteString(conn, request+"\r\n"); err != nil {
		return "", err
	}
	return bufio.NewReader(conn).ReadString('\n')
}

func (s *Server) writeFile(name, content string) (path string) {
	s.t.Helper()
	path = filepath.Join(s.Dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		s.t.Fatal(err)
	}
	return path
}

func (s *Server) logPath() string { return filepath.Join(s.Dir, "server.log") }

func (s *Server) logTail() string {
	log, err := os.ReadFile(s.logPath())
	if err != nil {
		return err.Error()
	}
	return lastLines(string(log))
}

func lastLines(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-15):], "\n")
}

func addrs(servers []*Server) []string {
	list := make([]string, len(servers))
	for i, s := range servers {
		list[i] = s.Addr
	}
	return list
}
