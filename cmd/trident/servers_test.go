package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl/scram"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/spouts/kafkaspout"
)

// certify gives the two ends of TLS on loopback, and the file that a client trusts.
func certify(t *testing.T) (server, client *tls.Config, ca string) {
	https := httptest.NewTLSServer(nil)
	https.Close() // Only its certificate is wanted.
	ca, client = filepath.Join(t.TempDir(), "ca.pem"), &tls.Config{RootCAs: x509.NewCertPool()}
	client.RootCAs.AddCert(https.Certificate())
	must(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: https.Certificate().Raw}), 0o600))
	return &tls.Config{Certificates: https.TLS.Certificates}, client, ca
}

func TestDatabasesOfOneServerAreToldApart(t *testing.T) {
	addr := miniredis.RunT(t).Addr()
	w := newWorld(t, "redis://"+addr+"?db=1 redis://"+addr+"?db=2", redis.NewClient(&redis.Options{Addr: addr, DB: 2})).counted("a")
	expect.Equal(t, "the counts", "a=1", w.counts())
	w.env["TRIDENT_REDIS"] = "redis://" + addr + "/2 redis://" + addr + "?db=2"
	contains(t, w.fails(1, "nothing was changed", "reset", "wordcount").err, "from Redis at "+addr+"/2: ")
}

// Each of these is a sound URL of another server, with the password in its path, query or fragment.
func TestAPasswordThatLacksItsEscapesIsNotShown(t *testing.T) {
	w := fakeWorld(t)
	addr := w.env["TRIDENT_REDIS"]
	for _, mark := range []string{"/", "?", "#"} {
		if got := w.fails(2, "%-escapes", "status", "--redis", "redis://"+addr+mark+"hunter2@"+addr); strings.Contains(got.err, "hunter2") {
			t.Errorf("the password is in %q", got.err)
		}
	}
	for _, sound := range []string{"redis://u:p@ss@host/2", "redis://u:p@host/2?master_name=m&password=p@ss", "unix:///run/redis@6.sock"} {
		_, err := redisURL(sound)
		must(t, err)
	}
}

func TestTLSAndSASL(t *testing.T) {
	server, client, ca := certify(t)
	store, err := miniredis.RunTLS(server)
	must(t, err)
	t.Cleanup(store.Close)
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "in"), kfake.TLS(server), kfake.EnableSASL(),
		kfake.Superuser("SCRAM-SHA-512", "ops", "secret"))
	must(t, err)
	t.Cleanup(cluster.Close)
	login, err := scram.Mechanism(scram.SHA512, "ops", "secret")
	must(t, err)

	w := newWorld(t, "rediss://"+store.Addr(), redis.NewClient(&redis.Options{Addr: store.Addr(), TLSConfig: client}))
	top, _ := w.wordcount(kafkaspout.Opaque(kafkaspout.Config{
		Brokers: cluster.ListenAddrs(), Topics: []string{"in"}, Transport: &kafka.Transport{TLS: client, SASL: login},
	}, word))
	w.start(top)
	w.env["TRIDENT_KAFKA"], w.env["TRIDENT_KAFKA_USER"], w.env["TRIDENT_KAFKA_PASSWORD"] = cluster.ListenAddrs()[0], "ops", "secret"
	expect.Equal(t, "the lag", "0", shownLag(w.status("--ca", ca, "--kafka-tls", "--kafka-sasl", "SCRAM-SHA-512").Lag))
	w.fails(1, "certificate", "state", "scan", "counts")
}
