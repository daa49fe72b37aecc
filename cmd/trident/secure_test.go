//go:build integration

package main

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/groups/kafkagroup"
	"github.com/gotrident/go-trident/internal/grouptest"
	"github.com/gotrident/go-trident/internal/kafkatest"
	"github.com/gotrident/go-trident/internal/testenv"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
	"github.com/gotrident/go-trident/trident"
)

// certificateFile saves the certificate that a server shows.
func certificateFile(t *testing.T, addr string, trusting *tls.Config) string {
	conn, err := (&tls.Dialer{Config: trusting}).DialContext(t.Context(), "tcp", addr)
	must(t, err)
	defer conn.Close()
	file, shown := filepath.Join(t.TempDir(), "ca.pem"), conn.(*tls.Conn).ConnectionState().PeerCertificates[0]
	must(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: shown.Raw}), 0o600))
	return file
}

// allowAGroup gives a user what the manual lists for a group, and no more: a resource that has a rule is no longer open.
func allowAGroup(t *testing.T, k *testenv.Kafka, group, input string) {
	admin := kafkatest.Connect(t, k.Addrs(), kgo.DialTLSConfig(k.TLS), kgo.SASL(plain.Auth{User: k.User, Pass: k.Password}.AsMechanism()))
	request := kmsg.NewPtrCreateACLsRequest()
	allow := func(kind kmsg.ACLResourceType, prefix string, operations ...kmsg.ACLOperation) {
		for _, operation := range operations {
			request.Creations = append(request.Creations, kmsg.CreateACLsRequestCreation{
				ResourceType: kind, ResourceName: prefix, ResourcePatternType: kmsg.ACLResourcePatternTypePrefixed,
				Principal: "User:" + k.User, Host: "*", Operation: operation, PermissionType: kmsg.ACLPermissionTypeAllow,
			})
		}
	}
	const read, write, create = kmsg.ACLOperationRead, kmsg.ACLOperationWrite, kmsg.ACLOperationCreate
	allow(kmsg.ACLResourceTypeTopic, input, read)
	allow(kmsg.ACLResourceTypeGroup, group, read)
	allow(kmsg.ACLResourceTypeTopic, group+".", create, kmsg.ACLOperationAlter, read, write, kmsg.ACLOperationDelete)
	allow(kmsg.ACLResourceTypeTopic, "trident-log", create, read, write)
	allow(kmsg.ACLResourceTypeTransactionalId, "trident-log:wordcount:", write)
	reply, err := request.RequestWith(t.Context(), admin)
	must(t, err)
	for _, result := range reply.Results {
		must(t, kerr.ErrorForCode(result.ErrorCode))
	}
	// This rule ends the right to create any topic, and to make rules. The broker has the others once it has this one.
	admin.AllowOn(kmsg.ACLResourceTypeCluster, "another", "kafka-cluster", kmsg.ACLOperationDescribe)
	admin.Await("the rules", func(ctx context.Context) error {
		reply, err := request.RequestWith(ctx, admin)
		if err == nil && reply.Results[0].ErrorCode != kerr.ClusterAuthorizationFailed.Code {
			return fmt.Errorf("making one gives the code %d", reply.Results[0].ErrorCode)
		}
		return err
	})
}

func TestAGroupOnASecuredBroker(t *testing.T) {
	t.Parallel()
	k := testenv.StartKafka(t, testenv.KafkaOptions{TLS: true, SASL: true, Config: []string{
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		"allow.everyone.if.no.acl.found=true", "super.users=User:ANONYMOUS",
	}})
	w, input, ca := realWorld(t), k.Topic(t, 1), certificateFile(t, k.Addrs()[0], k.TLS)
	k.Produce(t, input, "a", "b", "a")
	allowAGroup(t, k, "shop", input)
	top, _ := w.wordcount(kafkaspout.Opaque(kafkaspout.Config{Brokers: k.Addrs(), Topics: []string{input}, Transport: k.Transport(t)}, word))
	cfg := kafkagroup.Config{Brokers: k.Addrs(), Transport: k.Transport(t), Name: "shop", Lanes: 1}
	job := w.start(top, trident.WithGroup(kafkagroup.New(cfg)))
	w.awaitCounts("a=2 b=1")
	must(t, job.stop())

	w.env["TRIDENT_KAFKA"], w.env["TRIDENT_KAFKA_USER"], w.env["TRIDENT_KAFKA_PASSWORD"] = k.Addrs()[0], k.User, k.Password
	secured := func(mechanism string, args ...string) []string {
		return append(args, "--ca", ca, "--kafka-tls", "--kafka-sasl", mechanism)
	}
	for _, mechanism := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		if got := w.status(secured(mechanism)...); got.Lag == nil || len(got.Notes) > 0 {
			t.Errorf("with %s the lag is %q, and the notes are %q", mechanism, shownLag(got.Lag), got.Notes)
		}
	}
	w.fails(1, "--ca", "status", "--kafka-tls", "--kafka-sasl", "plain")
	w.fails(1, "--kafka-tls", "status", "--kafka-sasl", "plain")
	w.fails(1, "--kafka-sasl", "status", "--ca", ca, "--kafka-tls")
	w.env["TRIDENT_KAFKA_PASSWORD"] = "hunter2"
	if got := w.fails(1, "TRIDENT_KAFKA_PASSWORD", secured("plain", "status")...); strings.Contains(got.err, "hunter2") {
		t.Errorf("the password is in %q", got.err)
	}
	w.env["TRIDENT_KAFKA_PASSWORD"] = k.Password
	contains(t, w.ok(secured("plain", "reset", "wordcount", "--yes")...), "deleted 2 keys")
	trimAGrownTopic(t, cfg)
}

// trimAGrownTopic uses the rights that a short job does not.
func trimAGrownTopic(t *testing.T, cfg kafkagroup.Config) {
	cfg.Keep = time.Millisecond
	topic := kafkagroup.New(cfg).Topic("to-counts")
	ends, err := topic.Create(t.Context(), 2)
	must(t, err)
	spout := topic.Receive(0, false)
	grouptest.Open(t, spout, ends[0])
	spout.(spouts.Acker).Ack(ends[0])
	front, err := spout.Begin(t.Context(), nil)
	must(t, err)
	testenv.Await(t, "the trimming", func(context.Context) error {
		other := kafkagroup.New(cfg).Topic("to-counts").Receive(0, true)
		if _, err := grouptest.Open(t, other, front).Read(-1); !errors.Is(err, groups.ErrDataLost) {
			return fmt.Errorf("reading from the start gave %w", err)
		}
		return nil
	})
}
