package testenv

import (
	"crypto/rand"
	"os"
	"regexp"
	"strings"
	"testing"
)

// KafkaAddr returns the address of the shared Kafka broker.
func KafkaAddr(t testing.TB) string {
	t.Helper()
	return sharedAddr(t, "TRIDENT_KAFKA")
}

// RedisAddr returns the address of the shared Redis server.
func RedisAddr(t testing.TB) string {
	t.Helper()
	return sharedAddr(t, "TRIDENT_REDIS")
}

func sharedAddr(t testing.TB, variable string) string {
	t.Helper()
	addr := os.Getenv(variable)
	if addr == "" {
		t.Fatalf("%s is not set: run `make integration` or `scripts/with-servers go test ...`, or set it to HOST:PORT", variable)
	}
	return addr
}

// Name returns a name that no other call returns, in any process. It starts with the test's name
// and holds only letters, digits and hyphens, so it suits a topic, a group, a topology or a state.
func Name(t testing.TB) string {
	name := regexp.MustCompile(`[^A-Za-z0-9]+`).ReplaceAllString(t.Name(), "-")
	return name[:min(len(name), 60)] + "-" + strings.ToLower(rand.Text()[:12])
}
