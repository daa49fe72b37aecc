package main

import (
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// asProgram in its environment makes the test binary the service itself.
const asProgram = "WORDSERVICE_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	m.Run()
}

func self(t *testing.T) string {
	t.Helper()
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFlags(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	busy := taken.Addr().String()

	for _, test := range []struct {
		name   string
		args   []string
		status int
		says   string
	}{
		{"help", []string{"-help"}, 0, "opaque, transactional or non-transactional"},
		{"unknown flag", []string{"-broker", "x"}, 2, "-broker"},
		{"argument", []string{"sentences"}, 2, `"sentences" is no flag`},
		{"unknown state", []string{"-state", "exact"}, 1, `-state is "exact"`},
		{"Redis URL of another scheme", []string{"-redis", "http://127.0.0.1:1"}, 1, "-redis: "},
		{"Redis URL with a bad port", []string{"-redis", "redis://:hunter2@127.0.0.1:port"}, 1, "-redis: invalid port"},
		{"no topic", []string{"-topic", ""}, 1, "topic"},
		{"no broker", []string{"-kafka", ""}, 1, "broker"},
		{"a group with a space", []string{"-group", "my group"}, 1, `Name is "my group"`},
		{"HTTP port taken", []string{"-http", busy}, 1, "-http: listen tcp " + busy},
		{"DRPC port taken", []string{"-drpc", busy}, 1, busy},
	} {
		t.Run(test.name, func(t *testing.T) {
			// No default is left that could reach a server of this machine's user.
			own := []string{"-kafka", busy, "-redis", busy, "-http", "127.0.0.1:0", "-drpc", "127.0.0.1:0"}
			cmd := exec.CommandContext(t.Context(), self(t), append(own, test.args...)...)
			cmd.Env = append(os.Environ(), asProgram+"=1")
			output, err := cmd.CombinedOutput()
			if cmd.ProcessState == nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(test.status, cmd.ProcessState.ExitCode()); diff != "" {
				t.Errorf("exit status (-want +got):\n%s", diff)
			}
			if text := string(output); !strings.Contains(strings.ToLower(text), strings.ToLower(test.says)) || strings.Contains(text, "hunter2") {
				t.Errorf("it printed %q, want %q and no password", text, test.says)
			}
		})
	}
}
