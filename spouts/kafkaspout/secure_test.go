//go:build integration

package kafkaspout_test

import (
	"context"
	"crypto/tls"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	franzplain "github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
)

// A secured is one broker that requires TLS and SASL, and heeds access rules.
type secured struct {
	*cluster
	kafka *testenv.Kafka
}

func TestSecuredBroker(t *testing.T) {
	t.Parallel()
	k := testenv.StartKafka(t, testenv.KafkaOptions{TLS: true, SASL: true, Config: []string{
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		"allow.everyone.if.no.acl.found=true", "super.users=User:ANONYMOUS",
	}})
	for _, story := range []struct {
		name string
		tell func(*testing.T, secured)
	}{
		{"logins", logins},
		{"wrong settings", wrongSettings},
		{"access rules", accessRules},
		{"crash", crash},
	} {
		t.Run(story.name, func(t *testing.T) {
			login := franzplain.Auth{User: k.User, Pass: k.Password}.AsMechanism()
			story.tell(t, secured{connect(t, k.Addrs(), kgo.DialTLSConfig(k.TLS), kgo.SASL(login)), k})
		})
	}
}

func (s secured) through(transport *kafka.Transport, topic string) kafkaspout.Config {
	return kafkaspout.Config{Brokers: s.addrs, Topics: []string{topic}, Transport: transport}
}

func (s secured) mechanisms(password string) []sasl.Mechanism {
	list := []sasl.Mechanism{plain.Mechanism{Username: s.kafka.User, Password: password}}
	for _, algorithm := range []scram.Algorithm{scram.SHA256, scram.SHA512} {
		mechanism, err := scram.Mechanism(algorithm, s.kafka.User, password)
		if err != nil {
			s.t.Fatal(err)
		}
		list = append(list, mechanism)
	}
	return list
}

func logins(t *testing.T, s secured) {
	topic := s.topic(1)
	s.Write(topic, 0, "secret")
	for _, mechanism := range s.mechanisms(s.kafka.Password) {
		start(t, kafkaspout.Opaque(s.through(&kafka.Transport{TLS: s.kafka.TLS, SASL: mechanism}, topic), value)).expect("secret")
	}
	for _, mechanism := range s.mechanisms("wrong") {
		cfg := s.through(&kafka.Transport{TLS: s.kafka.TLS, SASL: mechanism}, topic)
		wantPlain(t, beginError(t, cfg), s.addrs[0], "user name and password")
		wantPlain(t, open(t, kafkaspout.Opaque(cfg, value), nil).failure(), s.addrs[0], "user name and password")
	}
}

func wrongSettings(t *testing.T, s secured) {
	login := s.kafka.Transport(t).SASL
	fails := func(transport *kafka.Transport) error { return beginError(t, s.through(transport, "t")) }
	wantPlain(t, fails(&kafka.Transport{TLS: &tls.Config{}, SASL: login}), s.addrs[0], "RootCAs")
	wantPlain(t, fails(&kafka.Transport{SASL: login}), s.addrs[0], "transport's TLS")
	// In these cases a broker only hangs up, as it does when it goes down.
	wantUnavailable(t, fails(&kafka.Transport{TLS: s.kafka.TLS}), s.addrs[0], "TLS or SASL settings")
	inClear := sharedCluster(t).config("t")
	inClear.Transport = &kafka.Transport{TLS: s.kafka.TLS}
	wantUnavailable(t, beginError(t, inClear), inClear.Brokers[0], "TLS or SASL settings")

	inClear.Transport = &kafka.Transport{SASL: login}
	wantPlain(t, beginError(t, inClear), inClear.Brokers[0], "transport's SASL")
}

func accessRules(t *testing.T, s secured) {
	topic := s.kafka.Topic(t, 1)
	cfg := s.through(s.kafka.Transport(t), topic)
	running := start(t, kafkaspout.Opaque(cfg, value))
	s.Allow("another", topic, kmsg.ACLOperationRead)
	wantPlain(t, running.failure(), topic, "allow this user")
	wantPlain(t, beginError(t, cfg), topic, "allow this user")

	s.Allow(s.kafka.User, topic, kmsg.ACLOperationRead)
	s.Await("the right to read", func(context.Context) error { return beginError(t, cfg) })
	s.kafka.Produce(t, topic, "allowed")
	start(t, kafkaspout.Opaque(cfg, value)).expect("allowed")
}

// crash kills the broker, and takes the last batch from one topic's file, as a power cut may.
func crash(t *testing.T, s secured) {
	broker, whole, cut := s.kafka.Brokers[0], s.kafka.Topic(t, 1), s.kafka.Topic(t, 1)
	s.Write(whole, 0, "before")
	s.Write(cut, 0, "kept")
	s.Write(cut, 0, "lost")
	resumes := start(t, kafkaspout.Opaque(s.through(s.kafka.Transport(t), whole), value))
	resumes.expect("before")
	spout := kafkaspout.Opaque(s.through(s.kafka.Transport(t), cut), value)
	stops := start(t, spout)
	stops.expect("kept", "lost")

	broker.Kill()
	resumes.awaitLog("WARN", "retrying", broker.Addr)
	wantUnavailable(t, beginError(t, s.through(s.kafka.Transport(t), whole)), broker.Addr, "refused")
	segment := filepath.Join(broker.Dir, "logs", cut+"-0", "00000000000000000000.log")
	log, err := os.ReadFile(segment)
	if err = errors.Join(err, os.Truncate(segment, int64(len(log)/2))); err != nil {
		t.Fatal(err)
	}
	broker.Start()

	s.kafka.Produce(t, whole, "after")
	resumes.expect("after")
	resumes.awaitLog("INFO", "available again")
	stops.expectLoss(cut, "up to offset 2", "now ends at 1")
	s.kafka.Produce(t, cut, "anew")
	open(t, spout, stops.stop()).expectLoss(cut, "written again")
}
