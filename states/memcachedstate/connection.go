package memcachedstate

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"

	"github.com/bradfitz/gomemcache/memcache"
)

// A connection is a gomemcache client that is tied to one socket. gomemcache takes no context, and holding its
// socket is the only way to interrupt it.
type connection struct {
	*memcache.Client
	socket    net.Conn
	itemLimit int
}

// connect checks the server's settings on every connection, since a restart may have changed them.
func connect(ctx context.Context, addr string, config Config) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, config.Timeout)
	defer cancel()
	socket, err := config.DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	conn := &connection{Client: memcache.NewFromSelector(onlyServer(addr)), socket: socket}
	conn.Timeout = config.Timeout
	conn.DialContext = func(context.Context, string, string) (net.Conn, error) { return socket, nil }

	stop := context.AfterFunc(ctx, func() { socket.Close() })
	settings, err := readSettings(socket)
	if err == nil {
		conn.itemLimit, err = strconv.Atoi(settings["item_size_max"])
	}
	switch {
	case !stop():
		err = fmt.Errorf("no answer in %v: %w", config.Timeout, ctx.Err())
	case err != nil:
		err = fmt.Errorf("reading its settings: %w", err)
	case settings["cas_enabled"] != "yes":
		err = errors.New("it has no compare-and-swap, which every write needs: start it without -C")
	case settings["evictions"] != "off" && !config.AllowEviction:
		err = errors.New("it evicts items when its memory is full, and an evicted count would start again from nothing: " +
			"start it with -M, or accept that with Config.AllowEviction")
	default:
		return conn, nil
	}
	socket.Close()
	return nil, err
}

// readSettings sends the one command that gomemcache lacks.
func readSettings(socket net.Conn) (map[string]string, error) {
	if _, err := io.WriteString(socket, "stats settings\r\n"); err != nil {
		return nil, err
	}
	settings, lines := map[string]string{}, bufio.NewScanner(socket)
	for lines.Scan() {
		if lines.Text() == "END" {
			return settings, nil
		}
		stat, ok := strings.CutPrefix(lines.Text(), "STAT ")
		if !ok {
			return nil, fmt.Errorf("it answers %.80q, where a Memcached without authentication would list them", lines.Text())
		}
		name, value, _ := strings.Cut(stat, " ")
		settings[name] = value
	}
	if lines.Err() != nil {
		return nil, lines.Err()
	}
	return nil, io.ErrUnexpectedEOF
}

// onlyServer is an address, and the selector that picks it for every key. Unlike gomemcache's own list, it looks no
// name up in advance.
type onlyServer string

func (s onlyServer) Network() string                       { return "tcp" }
func (s onlyServer) String() string                        { return string(s) }
func (s onlyServer) PickServer(string) (net.Addr, error)   { return s, nil }
func (s onlyServer) Each(visit func(net.Addr) error) error { return visit(s) }
