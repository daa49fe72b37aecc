package testenv

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl/plain"
)

// KafkaOptions says what [StartKafka] starts. The zero value is one broker, in plain text.
type KafkaOptions struct {
	// Brokers is their number, and the replication factor of topics. Several brokers get a separate
	// controller, so any of them can be killed. Writes need a majority of a partition's replicas.
	Brokers int
	// TLS serves clients over TLS, with a certificate made for this test.
	TLS bool
	// SASL requires a password, by PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512.
	SASL bool
	// Proxied puts a [Proxy] between each broker and its clients. One added later would be bypassed,
	// because a broker tells clients its address. The brokers still reach each other directly.
	Proxied bool
	// Config holds more server properties, each "key=value".
	Config []string
}

// Kafka is a private Kafka cluster.
type Kafka struct {
	Brokers        []*Server   // Brokers[i] has the id i+1
	Proxies        []*Proxy    // with the option Proxied, Proxies[i] is in front of Brokers[i]
	TLS            *tls.Config // with the option TLS, trusts the brokers
	User, Password string      // with the option SASL

	internal []string // each broker's listener with no TLS, SASL or proxy
}

// StartKafka starts a cluster, and waits until its brokers know each other. Each broker is a JVM
// that takes seconds of CPU to start, so share one cluster among subtests.
func StartKafka(t testing.TB, options KafkaOptions) *Kafka {
	t.Helper()
	if options.Brokers < 0 {
		t.Fatalf("KafkaOptions.Brokers is %d: want 1 or more", options.Brokers)
	}
	brokers := max(options.Brokers, 1)
	runScript(t, "kafka-broker", "--install")

	k := new(Kafka)
	// A short session moves a killed broker's partitions sooner, and lets it register again sooner.
	common := []string{script(t, "kafka-broker"), "--quick", "--replicas", strconv.Itoa(brokers), "--set", "broker.session.timeout.ms=6000"}
	for _, property := range options.Config {
		common = append(common, "--set", property)
	}
	if options.SASL {
		k.User, k.Password = "trident", rand.Text()
		common = append(common, "--sasl", k.User+":"+k.Password)
	}
	var keystore string
	if options.TLS {
		keystore, k.TLS = newCertificate(t)
	}

	role := []string{"--controller-port", reservePort(t)}
	if brokers > 1 {
		controller := newServer(t, "kafka-controller")
		controller.command = slices.Concat(common, []string{"--controller-only", "--node-id", "1000", controller.Dir, controller.port})
		controller.launch()
		role = []string{"--join", controller.port}
	}
	for id := 1; id <= brokers; id++ {
		s, internalPort := newServer(t, "kafka"), reservePort(t)
		internal := loopback(internalPort)
		args := []string{"--node-id", strconv.Itoa(id), "--internal-port", internalPort}
		if options.TLS {
			args = append(args, "--tls", s.writeFile("keystore.pem", keystore))
		}
		if options.Proxied {
			proxy := StartProxy(t, s.Addr)
			k.Proxies = append(k.Proxies, proxy)
			args = append(args, "--set", "advertised.listeners=CLIENT://"+proxy.Addr+",INTERNAL://"+internal)
		}
		s.command = slices.Concat(common, role, args, []string{s.Dir, s.port})
		s.answers = func(ctx context.Context) error { return knowsBroker(ctx, internal, id) }
		s.launch()
		k.Brokers, k.internal = append(k.Brokers, s), append(k.internal, internal)
	}
	for _, s := range k.Brokers {
		s.awaitAnswer()
	}
	for _, addr := range k.internal {
		for id := 1; id <= brokers; id++ {
			await(t, "the brokers to meet", func(ctx context.Context) error { return knowsBroker(ctx, addr, id) })
		}
	}
	return k
}

// knowsBroker checks that the broker at addr lists the one with this id as alive.
func knowsBroker(ctx context.Context, addr string, id int) error {
	client, disconnect := connect([]string{addr})
	defer disconnect()
	metadata, err := client.Metadata(ctx, &kafka.MetadataRequest{})
	if err == nil && !slices.ContainsFunc(metadata.Brokers, func(b kafka.Broker) bool { return b.ID == id }) {
		return fmt.Errorf("the broker at %s does not list broker %d", addr, id)
	}
	return err
}

// Addrs returns the addresses for clients: those of the proxies, if there are any.
func (k *Kafka) Addrs() []string {
	list := addrs(k.Brokers)
	for i, proxy := range k.Proxies {
		list[i] = proxy.Addr
	}
	return list
}

// Transport returns a new transport that the cluster accepts. With SASL it uses PLAIN.
func (k *Kafka) Transport(t testing.TB) *kafka.Transport {
	transport := &kafka.Transport{TLS: k.TLS}
	if k.User != "" {
		transport.SASL = plain.Mechanism{Username: k.User, Password: k.Password}
	}
	t.Cleanup(transport.CloseIdleConnections)
	return transport
}

// Topic is like the function [Topic]. The topic lasts as long as the cluster.
func (k *Kafka) Topic(t testing.TB, partitions int, config ...string) string {
	t.Helper()
	return createTopic(t, k.running(), partitions, config)
}

// Produce is like the function [Produce]. It bypasses the proxies, so it works while they do not.
func (k *Kafka) Produce(t testing.TB, topic string, values ...string) {
	t.Helper()
	produce(t, k.running(), topic, values)
}

// Leader waits until every partition of the topic has a leader that answers, and returns the index
// in Brokers of this partition's.
func (k *Kafka) Leader(t testing.TB, topic string, partition int) int {
	t.Helper()
	for _, p := range awaitLeaders(t, k.running(), topic) {
		if p.ID == partition {
			return p.Leader.ID - 1
		}
	}
	t.Fatalf("topic %s has no partition %d", topic, partition)
	return 0
}

// AwaitInSync waits until all replicas of the topic are in step. Call it after restarting a broker,
// before killing the next.
func (k *Kafka) AwaitInSync(t testing.TB, topic string) {
	t.Helper()
	await(t, "the replicas of topic "+topic, func(ctx context.Context) error {
		client, disconnect := connect(k.running())
		defer disconnect()
		partitions, err := describe(ctx, client, topic)
		for _, p := range partitions {
			if len(p.Isr) < len(p.Replicas) {
				return fmt.Errorf("partition %d has %d of %d in step", p.ID, len(p.Isr), len(p.Replicas))
			}
		}
		return err
	})
}

func (k *Kafka) running() []string {
	var list []string
	for i, s := range k.Brokers {
		if s.up() {
			list = append(list, k.internal[i])
		}
	}
	return list
}
