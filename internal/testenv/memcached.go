package testenv

import (
	"context"
	"os"
	"os/exec"
	"testing"
)

// StartMemcached starts a private Memcached. The args follow its own on the command line.
func StartMemcached(t testing.TB, args ...string) *Server {
	t.Helper()
	program, err := exec.LookPath("memcached")
	if err != nil {
		t.Fatalf("%v: install Memcached (Debian: memcached)", err)
	}
	s := newServer(t, "memcached")
	s.command = []string{program, "-l", "127.0.0.1", "-p", s.port, "-U", "0", "-t", "2"}
	if os.Geteuid() == 0 {
		s.command = append(s.command, "-u", "root") // as root, it refuses to start without a user
	}
	s.command = append(s.command, args...)
	s.answers = func(ctx context.Context) error {
		_, err := s.ask(ctx, "version")
		return err
	}
	s.Start()
	return s
}
