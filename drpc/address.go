package drpc

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strings"
)

const (
	defaultPort     = "3772"
	defaultHTTPPort = "3774"
	loopback        = "127.0.0.1"
)

// DefaultAddr is Storm's DRPC port on loopback. By default a server answers
// anyone, so serving other machines has to be asked for.
const DefaultAddr = loopback + ":" + defaultPort

// Listen opens a TCP listener for [Server.Serve]. An empty addr is
// [DefaultAddr], and one with no port gets 3772. One with no host, such as
// ":3772", listens on every interface.
func Listen(ctx context.Context, addr string) (net.Listener, error) {
	return listenOn(ctx, completeAddr(addr, defaultPort))
}

// ListenHTTP is [Listen] for [Server.ServeHTTPOn], with Storm's port 3774.
func ListenHTTP(ctx context.Context, addr string) (net.Listener, error) {
	return listenOn(ctx, completeAddr(addr, defaultHTTPPort))
}

func listenOn(ctx context.Context, addr string) (net.Listener, error) {
	ln, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("drpc: %w; choose a free port on an address of this machine", err)
	}
	return ln, nil
}

// completeAddr fills in what addr leaves out.
func completeAddr(addr, standardPort string) string {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		host = strings.Trim(cmp.Or(addr, loopback), "[]")
	}
	return net.JoinHostPort(host, cmp.Or(port, standardPort))
}
