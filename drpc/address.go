package drpc

import (
	"context"
	"fmt"
	"net"
	"strings"
)

const defaultPort = "3772"

// DefaultAddr is Storm's DRPC port on loopback. The protocol has no
// authentication, so serving other machines has to be asked for.
const DefaultAddr = "127.0.0.1:" + defaultPort

// Listen opens a TCP listener for [Server.Serve]. An empty addr is
// [DefaultAddr], and one with no port gets 3772. One with no host, such as
// ":3772", listens on every interface.
func Listen(ctx context.Context, addr string) (net.Listener, error) {
	var config net.ListenConfig
	ln, err := config.Listen(ctx, "tcp", completeAddr(addr))
	if err != nil {
		return nil, fmt.Errorf("drpc: %w; choose a free port on an address of this machine", err)
	}
	return ln, nil
}

// completeAddr fills in what addr leaves out.
func completeAddr(addr string) string {
	if addr == "" {
		return DefaultAddr
	}
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		host = strings.Trim(addr, "[]")
	}
	if port == "" {
		port = defaultPort
	}
	return net.JoinHostPort(host, port)
}
