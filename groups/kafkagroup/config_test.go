package kafkagroup_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/groups/kafkagroup"
)

func TestMistakes(t *testing.T) {
	g := kafkagroup.New(kafkagroup.Config{
		Name: "a group", Lanes: -1, Replicas: -1, LogTopic: "a log", Compression: 9, SessionTimeout: -1, TransactionTimeout: time.Millisecond, Keep: -1,
	})
	for _, setting := range []string{"Brokers", "Name", "Lanes", "Replicas", "LogTopic", "Compression", "SessionTimeout", "TransactionTimeout", "Keep"} {
		wantError(t, g.Info().Err, nil, "kafkagroup.Config."+setting+" is ")
	}
	wantError(t, g.Join(t.Context(), groups.Offer{}), g.Info().Err)

	alone := kafkagroup.New(kafkagroup.Config{Brokers: []string{"broker.invalid:9092"}})
	must(t, alone.Info().Err)
	must(t, alone.TopicOf("g", "t").Receive(0, true).Info().Err)
	wantError(t, alone.Join(t.Context(), groups.Offer{}), nil, "Name is empty")
	wantError(t, alone.Topic("t").Receive(0, true).Info().Err, nil, `of the group ""`)
}

func TestTopicNames(t *testing.T) {
	g, legal := kafkagroup.New(kafkagroup.Config{}), regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)
	if got := kafkaName(g.TopicOf("shop", "by-word")); got != "shop.by-word" {
		t.Errorf("a plain name became %q", got)
	}
	taken, long := map[string]bool{}, strings.Repeat("x", 300)
	for _, group := range []string{"a", "a.b", "a_b", long[:100]} {
		for _, name := range []string{"", "c", "b.c", "b_c", "b:c", "b/c", "b-c", "\xff", "ü", long, long + "y"} {
			got := kafkaName(g.TopicOf(group, name))
			key := strings.ReplaceAll(got, "_", ".") // Kafka takes them for the same.
			if !legal.MatchString(got) || !strings.HasPrefix(got, group+".") || taken[key] {
				t.Errorf("%q in %q has the name %q, which is illegal or another's", name, group, got)
			}
			taken[key] = true
		}
	}
}
