//go:build integration

package statuspage

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/internal/testenv"
)

// A browser is one tab of headless Chromium, driven over its DevTools pipe. The few calls here do not warrant a library
// for the whole protocol. Chromium ends when the pipe closes, however the test does.
type browser struct {
	commands, replyPipe *os.File
	replies             *bufio.Reader
	calls               int
	session             string
	// complaints has the uncaught exceptions and the violations of the page's policy.
	complaints []string
}

type params = map[string]any

func startBrowser(t *testing.T) *browser {
	t.Helper()
	theirIn, commands, err := os.Pipe()
	must(t, err)
	replies, theirOut, err := os.Pipe()
	must(t, err)
	home, err := os.MkdirTemp("", "chromium") // Its helpers may write after it has ended, which would fail a TempDir.
	must(t, err)
	cmd := exec.Command("chromium", "--headless", "--remote-debugging-pipe", "--user-data-dir="+home,
		"--no-sandbox", // CI runs as root, where the sandbox does not start.
		"--disable-gpu", "--disable-dev-shm-usage", "--hide-scrollbars", "--no-first-run", "--no-proxy-server",
		"--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	cmd.Env, cmd.ExtraFiles = append(os.Environ(), "HOME="+home), []*os.File{theirIn, theirOut}
	if err := cmd.Start(); err != nil {
		t.Fatalf("%v: install Chromium, as .ci/run does", err)
	}
	theirIn.Close()
	theirOut.Close()
	t.Cleanup(func() {
		commands.Close()
		defer time.AfterFunc(20*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
		replies.Close()
		os.RemoveAll(home)
	})
	b := &browser{commands: commands, replyPipe: replies, replies: bufio.NewReader(replies)}
	target := call[struct{ TargetID string }](t, b, "Target.createTarget", params{"url": "about:blank"})
	b.session = call[struct{ SessionID string }](t, b, "Target.attachToTarget", params{"targetId": target.TargetID, "flatten": true}).SessionID
	b.do(t, "Runtime.enable", nil)
	b.do(t, "Log.enable", nil)
	return b
}

func call[R any](t *testing.T, b *browser, method string, p params) (result R) {
	t.Helper()
	b.calls++
	command, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  params `json:"params,omitempty"`
	}{b.calls, b.session, method, p})
	must(t, err)
	_, err = b.commands.Write(append(command, 0))
	must(t, err)
	must(t, b.replyPipe.SetReadDeadline(time.Now().Add(2*time.Minute)))
	for {
		data, err := b.replies.ReadBytes(0)
		must(t, err)
		var message struct {
			ID                    int
			Method                string
			Params, Result, Error json.RawMessage
		}
		must(t, json.Unmarshal(data[:len(data)-1], &message))
		switch {
		case message.Method == "Runtime.exceptionThrown", message.Method == "Log.entryAdded" && strings.Contains(string(message.Params), `"security"`):
			b.complaints = append(b.complaints, string(message.Params))
		case message.ID != b.calls:
		case message.Error != nil:
			t.Fatalf("%s: %s", method, message.Error)
		default:
			must(t, json.Unmarshal(message.Result, &result))
			return result
		}
	}
}

func (b *browser) do(t *testing.T, method string, p params) {
	t.Helper()
	call[struct{}](t, b, method, p)
}

// open loads a page, and fails the test if the browser has complained by its end.
func (b *browser) open(t *testing.T, url string) {
	t.Helper()
	b.resize(t, 1280, 900)
	b.do(t, "Page.navigate", params{"url": url})
	t.Cleanup(func() {
		b.do(t, "Page.navigate", params{"url": "about:blank"})
		expect.Equal(t, "the browser's complaints", nil, b.complaints)
		b.complaints = nil
	})
}

func (b *browser) resize(t *testing.T, width, height int) {
	t.Helper()
	b.do(t, "Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
	eval[bool](t, b, `new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(true))))`)
}

func eval[T any](t *testing.T, b *browser, expression string) T {
	t.Helper()
	got := call[struct {
		Result           struct{ Value T }
		ExceptionDetails json.RawMessage
	}](t, b, "Runtime.evaluate", params{"expression": expression, "returnByValue": true, "awaitPromise": true})
	if got.ExceptionDetails != nil {
		t.Fatalf("%s: %s", expression, got.ExceptionDetails)
	}
	return got.Result.Value
}

// await waits until the elements of a selector show all the parts.
func (b *browser) await(t *testing.T, selector string, parts ...string) {
	t.Helper()
	testenv.Await(t, selector, func(context.Context) error {
		shown := eval[string](t, b, fmt.Sprintf(`[...document.querySelectorAll(%q)].map(node => node.innerText ?? node.textContent).join("\n")`, selector))
		if len(b.complaints) > 0 {
			t.Fatalf("the browser complains: %s", b.complaints)
		}
		for _, part := range parts {
			if !strings.Contains(shown, part) {
				return fmt.Errorf("it shows %q, want %q", shown, part)
			}
		}
		return nil
	})
}

func (b *browser) count(t *testing.T, selector string) int {
	t.Helper()
	return eval[int](t, b, fmt.Sprintf(`document.querySelectorAll(%q).length`, selector))
}

// ask types into the query box, and presses Enter.
func (b *browser) ask(t *testing.T, args string) {
	t.Helper()
	eval[bool](t, b, `document.getElementById("args").focus(), document.getElementById("args").select(), true`)
	b.do(t, "Input.insertText", params{"text": args})
	b.do(t, "Input.dispatchKeyEvent", params{"type": "keyDown", "key": "Enter", "text": "\r", "windowsVirtualKeyCode": 13})
}

// checkWidths fails if the page scrolls sideways on a desk or a phone. If TRIDENT_SCREENSHOTS names a directory, it leaves
// pictures there.
func (b *browser) checkWidths(t *testing.T) {
	t.Helper()
	for _, width := range []int{390, 1280} {
		b.resize(t, width, 600)
		expect.Equal(t, "the page's width", width, eval[int](t, b, `document.documentElement.scrollWidth`))
		if dir := os.Getenv("TRIDENT_SCREENSHOTS"); dir != "" {
			b.resize(t, width, eval[int](t, b, `document.documentElement.scrollHeight`))
			picture := call[struct{ Data []byte }](t, b, "Page.captureScreenshot", nil)
			must(t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s-%d.png", filepath.Base(t.Name()), width)), picture.Data, 0o644))
		}
	}
}
