package testenv

import (
	"math/rand/v2"
	"net"
	"strconv"
	"testing"
)

// The range lies below the one from which the kernel hands out ports, so that no outgoing
// connection takes the port of a server that is down.
const firstPort, portCount = 20000, 12000

// reservePort returns a free TCP port on loopback. It holds the UDP port of the same number until
// the test ends, as a lock against the other test processes that outlasts a restart of the server.
func reservePort(t testing.TB) string {
	t.Helper()
	var err error
	for range 1000 {
		port := strconv.Itoa(firstPort + rand.IntN(portCount))
		var lock net.PacketConn
		if lock, err = net.ListenPacket("udp", loopback(port)); err != nil {
			continue
		}
		var listener net.Listener
		if listener, err = net.Listen("tcp", loopback(port)); err != nil {
			lock.Close()
			continue
		}
		listener.Close()
		t.Cleanup(func() { lock.Close() })
		return port
	}
	t.Fatalf("no free loopback port from %d to %d: %v", firstPort, firstPort+portCount-1, err)
	return ""
}

// FreeAddr returns a loopback address that no other test gets while this one runs.
func FreeAddr(t testing.TB) string {
	t.Helper()
	return loopback(reservePort(t))
}

func loopback(port string) string { return "127.0.0.1:" + port }
