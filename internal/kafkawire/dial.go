package kafkawire

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"strconv"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/metadata"
)

// Dial connects to one broker with the settings of a transport, which may be nil. It leaves that transport's pool
// alone. The connection lasts until it is closed or the context ends, which also interrupts a request.
func Dial(ctx context.Context, settings *kafka.Transport, addr string) (*Conn, error) {
	settings = cmp.Or(settings, &kafka.Transport{})
	ctx, cancel := context.WithCancel(ctx)
	c := &Conn{addr: addr, clientID: cmp.Or(settings.ClientID, "go-trident"), cancel: cancel}
	err := c.connect(ctx, settings)
	if err == nil {
		err = c.negotiate()
	}
	if err != nil {
		c.Close()
		return nil, c.explain(err)
	}
	return c, nil
}

// CheckBrokers puts a configuration's list of brokers through its check.
func CheckBrokers(brokers []string, check func(ok bool, format string, args ...any)) {
	check(len(brokers) > 0, `Brokers is empty: give an address such as "localhost:9092"`)
	for _, addr := range brokers {
		_, port, _ := net.SplitHostPort(addr)
		_, err := strconv.ParseUint(port, 10, 16)
		check(err == nil, "Brokers has %q: give each broker as one host:port", addr)
	}
}

// connect has a private transport set up a connection, and takes it over.
func (c *Conn) connect(life context.Context, settings *kafka.Transport) error {
	dial := settings.Dial
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	transport := &kafka.Transport{
		Dial: func(ctx context.Context, network, addr string) (net.Conn, error) {
			socket, err := dial(ctx, network, addr)
			if err != nil {
				return nil, transient{err}
			}
			// kafka-go's handshakes do not watch a context.
			context.AfterFunc(life, func() { socket.Close() })
			return socket, nil
		},
		DialTimeout: settings.DialTimeout, ClientID: c.clientID, TLS: settings.TLS, SASL: settings.SASL,
		Resolver: settings.Resolver, MetadataTopics: []string{}, Context: life,
	}
	defer transport.CloseIdleConnections()
	ctx, cancel := context.WithTimeout(life, settings.DialTimeout+patience)
	defer cancel()

	// This answers with the outcome of the transport's own first connection, which saves failing twice.
	if _, err := transport.RoundTrip(ctx, kafka.TCP(c.addr), &metadata.Request{}); err != nil {
		return err
	}
	loan := &loan{socket: make(chan net.Conn, 1), made: cancel, over: life.Done()}
	_, err := transport.RoundTrip(ctx, kafka.TCP(c.addr), loan)
	select {
	case c.socket = <-loan.socket:
		return nil
	default:
		return err
	}
}

// A loan is a raw exchange that lasts as long as the connection. Requests then run on their caller's goroutine, so
// nothing writes to a buffer once a call has returned.
type loan struct {
	socket chan net.Conn
	made   func()
	over   <-chan struct{}
}

func (*loan) ApiKey() protocol.ApiKey { return protocol.Fetch } //nolint:revive // kafka-go names the method.

func (*loan) Required(map[protocol.ApiKey]int16) bool { return true }

func (l *loan) RawExchange(socket io.ReadWriter) (protocol.Message, error) {
	l.socket <- socket.(net.Conn)
	l.made()
	<-l.over
	return nil, net.ErrClosed
}

// negotiate asks again what kafka-go has asked, because it keeps only the versions that it speaks itself.
func (c *Conn) negotiate() error {
	r, err := c.exchange(c.begin(protocol.ApiVersions, 0, false), 0, newReply)
	if err != nil {
		return err
	}
	code := r.int16()
	c.versions, c.oldest = map[protocol.ApiKey]int16{}, map[protocol.ApiKey]int16{}
	r.each(func() {
		api := protocol.ApiKey(r.int16())
		c.oldest[api], c.versions[api] = r.int16(), r.int16()
	})
	if err := cmp.Or(r.err, codeError(code)); err != nil {
		return err
	}
	if c.versions[protocol.Fetch] < 10 || c.versions[protocol.Metadata] < 7 || c.versions[protocol.ListOffsets] < 4 {
		return fmt.Errorf("it speaks Fetch only up to version %d: Kafka 2.1 or later is needed", c.versions[protocol.Fetch])
	}
	return nil
}
