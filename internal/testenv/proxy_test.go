package testenv_test

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/gotrident/go-trident/internal/testenv"
)

// proxiedEcho starts a proxy to a server that reports each line it gets, and then echoes it.
func proxiedEcho(t *testing.T) (proxy *testenv.Proxy, received <-chan string) {
	t.Helper()
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, before) })

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	lines := make(chan string, 16)
	var workers sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		workers.Wait()
	})
	workers.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			workers.Go(func() {
				defer conn.Close()
				for reader := bufio.NewReader(conn); ; {
					line, err := reader.ReadString('\n')
					if err != nil {
						return
					}
					lines <- strings.TrimSuffix(line, "\n")
					_, _ = io.WriteString(conn, line) // a failure shows in the next read
				}
			})
		}
	})
	return testenv.StartProxy(t, listener.Addr().String()), lines
}

type lineClient struct {
	net.Conn
	t      *testing.T
	reader *bufio.Reader
}

func dial(t *testing.T, addr string) lineClient {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return lineClient{conn, t, bufio.NewReader(conn)}
}

func (c lineClient) send(line string) {
	c.t.Helper()
	if _, err := io.WriteString(c, line+"\n"); err != nil {
		c.t.Fatal(err)
	}
}

func (c lineClient) read(timeout time.Duration) (string, error) {
	if err := c.SetReadDeadline(time.Now().Add(timeout)); err != nil {
		return "", err
	}
	line, err := c.reader.ReadString('\n')
	return strings.TrimSpace(line), err
}

func (c lineClient) wantReply(want string) {
	c.t.Helper()
	if got, err := c.read(time.Minute); got != want || err != nil {
		c.t.Fatalf("reply = %q, %v; want %q", got, err, want)
	}
}

func (c lineClient) wantEcho(line string) {
	c.t.Helper()
	c.send(line)
	c.wantReply(line)
}

func (c lineClient) wantSilence() {
	c.t.Helper()
	if got, err := c.read(50 * time.Millisecond); got != "" || !errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatalf("reply = %q, %v; want silence", got, err)
	}
}

func (c lineClient) wantCut() {
	c.t.Helper()
	if got, err := c.read(time.Minute); got != "" || err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatalf("reply = %.20q, %v; want a closed connection", got, err)
	}
}

func wantReceived(t *testing.T, received <-chan string, lines ...string) {
	t.Helper()
	for _, want := range lines {
		select {
		case got := <-received:
			if got != want {
				t.Fatalf("the server got %.20q, want %.20q", got, want)
			}
		case <-time.After(time.Minute):
			t.Fatalf("the server did not get %.20q", want)
		}
	}
}

func contains(text string) func([]byte) bool {
	return func(request []byte) bool { return bytes.Contains(request, []byte(text)) }
}

func TestProxyRefusesOnlyNewConnections(t *testing.T) {
	proxy, _ := proxiedEcho(t)
	old := dial(t, proxy.Addr)
	old.wantEcho("before")

	proxy.Refuse()
	if conn, err := net.Dial("tcp", proxy.Addr); err == nil {
		conn.Close()
		t.Fatal("a refusing proxy took a connection")
	}
	old.wantEcho("during")

	proxy.Accept()
	dial(t, proxy.Addr).wantEcho("after")
}

func TestProxyHoldsTraffic(t *testing.T) {
	proxy, received := proxiedEcho(t)
	proxy.Hold()
	client := dial(t, proxy.Addr)
	client.send("late")
	client.wantSilence()
	if len(received) > 0 {
		t.Fatal("a held request reached the server")
	}
	proxy.Release()
	client.wantReply("late")
}

func TestProxyDeliversTheHeldRequestOfAClientThatLeft(t *testing.T) {
	proxy, received := proxiedEcho(t)
	proxy.Hold()
	client := dial(t, proxy.Addr)
	client.send("late")
	client.wantSilence()
	client.Close()
	proxy.Release()
	wantReceived(t, received, "late")
}

func TestProxyCutsEveryConnectionAndDropsWhatWasHeld(t *testing.T) {
	proxy, received := proxiedEcho(t)
	busy, idle := dial(t, proxy.Addr), dial(t, proxy.Addr)
	busy.wantEcho("a")
	idle.wantEcho("b")
	proxy.Hold()
	busy.send("dropped")

	proxy.Cut()
	busy.wantCut()
	idle.wantCut()

	proxy.Release()
	dial(t, proxy.Addr).wantEcho("c")
	wantReceived(t, received, "a", "b", "c")
}

func TestProxyLosesOneReply(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	for name, request := range map[string][]string{
		"short request":                {"write"},
		"match at the start of a long": {"write" + long},
		"match at the end of a long":   {long + "write"},
		"pipeline":                     {"write", long, "end"},
	} {
		t.Run(name, func(t *testing.T) {
			proxy, received := proxiedEcho(t)
			cut := proxy.CutAfter(contains("write"))
			client, other := dial(t, proxy.Addr), dial(t, proxy.Addr)
			client.wantEcho("read")
			other.wantEcho("read")

			client.send(strings.Join(request, "\n"))
			client.wantCut()
			<-cut
			wantReceived(t, received, append([]string{"read", "read"}, request...)...)
			other.wantEcho("write again")
		})
	}
}

func TestProxyMatchesEachRequestAlone(t *testing.T) {
	proxy, _ := proxiedEcho(t)
	proxy.CutAfter(contains("one\ntwo"))
	client := dial(t, proxy.Addr)
	client.wantEcho("one")
	client.wantEcho("two")
}

func TestProxyWithdrawsACut(t *testing.T) {
	proxy, _ := proxiedEcho(t)
	proxy.CutAfter(contains("write"))
	proxy.CutAfter(nil)
	dial(t, proxy.Addr).wantEcho("write")
}
