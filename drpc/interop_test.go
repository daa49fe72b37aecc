//go:build integration

package drpc

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// python runs testdata/peer.py on code that Thrift's compiler generates now.
func python(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	generated := t.TempDir()
	if out, err := exec.CommandContext(t.Context(), "thrift", "--gen", "py", "-out", generated, "testdata/drpc.thrift").CombinedOutput(); err != nil {
		t.Fatalf("%v: install Debian's thrift-compiler and python3-thrift\n%s", err, out)
	}
	cmd := exec.CommandContext(t.Context(), "/usr/bin/python3", append([]string{"testdata/peer.py"}, args...)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "PYTHONPATH="+generated), t.Output()
	return cmd
}

func errorTypes() []ErrorType {
	return []ErrorType{InternalError, ServerShutdown, ServerTimeout, FailedRequest, Unauthorized}
}

func samples() []string {
	return []string{"", "cat the dog", "naïve 猫 \x00 🐈", strings.Repeat("a", maxCall-len("echo")-citeSize)}
}

func TestAGeneratedClientCallsOurServer(t *testing.T) {
	handler := HandlerFunc(func(ctx context.Context, function, args string) (string, error) {
		for _, typ := range errorTypes() {
			if function == typ.String() {
				return "", &Error{typ, args + "\xff"}
			}
		}
		return citing(Commit{TxID: 7}).Execute(ctx, function, args)
	})
	calls, want := [][]any{{"echo", nil}, {"explain", "x"}}, []string{"", "application exception 1"}
	for _, typ := range errorTypes() {
		calls, want = append(calls, []any{typ.String(), "é"}), append(want, typ.String()+": é\uFFFD")
	}
	for _, args := range samples() {
		calls, want = append(calls, []any{"echo", args}), append(want, args)
	}
	calls, want = append(calls, []any{"echo", strings.Repeat("a", 2*maxFrame)}), append(want, "application exception 7")
	input, err := json.Marshal(calls)
	if err != nil {
		t.Fatal(err)
	}

	for _, transport := range []string{"plain", "tls"} {
		t.Run(transport, func(t *testing.T) {
			server, roots := &Server{Handler: handler}, ""
			if transport == "tls" {
				server.TLS, _ = mutualTLS(t)
				roots = filepath.Join(t.TempDir(), "roots.pem")
				block := &pem.Block{Type: "CERTIFICATE", Bytes: server.TLS.Certificates[0].Certificate[0]}
				if err := os.WriteFile(roots, pem.EncodeToMemory(block), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			_, port, _ := net.SplitHostPort(serveTCP(t, server))
			cmd := python(t, "call", port, roots)
			cmd.Stdin = bytes.NewReader(input)
			output, err := cmd.Output()
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			if err := json.Unmarshal(output, &got); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got):\n%.3000s", diff)
			}
		})
	}
}

func TestOurClientCallsAGeneratedServer(t *testing.T) {
	cmd := python(t, "serve")
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		if input.Close(); cmd.Wait() != nil {
			t.Errorf("the server ended with %v", cmd.ProcessState)
		}
	}()
	var port string
	if _, err := fmt.Fscanln(output, &port); err != nil {
		t.Fatal(err)
	}
	client := newTestClient(t, "127.0.0.1:"+port)
	for _, typ := range errorTypes() {
		_, err := client.Execute(t.Context(), typ.String(), "naïve")
		wantError(t, err, typ, "naïve")
	}
	var callers sync.WaitGroup
	for _, args := range samples() {
		callers.Go(func() {
			wantEcho(t, client, args)
			if got, err := Ask(t.Context(), client, "echo", args); got.Result != args || got.Commits != nil || err != nil {
				t.Errorf("asking for commits gave %.40q, %v, %v", got.Result, got.Commits, err)
			}
		})
	}
	callers.Wait()
}
