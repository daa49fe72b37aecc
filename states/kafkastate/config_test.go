package kafkastate_test

import (
	"testing"
	"time"

	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/states/kafkastate"
)

func TestMistakes(t *testing.T) {
	out := kafkastate.New(kafkastate.Config{Brokers: []string{"localhost:9092"}})
	with := func(cfg kafkastate.Config) states.Sink { return kafkastate.Topic(kafkastate.New(cfg), "t", text) }
	for name, c := range map[string]struct {
		sink states.Sink
		says []string
	}{
		"no brokers": {with(kafkastate.Config{}), []string{"Brokers is empty"}},
		"every setting": {
			with(kafkastate.Config{Brokers: []string{"a:1,b:2"}, LogTopic: "a log", Compression: 9, TransactionTimeout: time.Millisecond, MaxRecordBytes: -1}),
			[]string{`Brokers has "a:1,b:2"`, `LogTopic is "a log"`, "Compression is 9", "TransactionTimeout is 1ms", "MaxRecordBytes is -1"},
		},
		"no output":     {kafkastate.Topic(nil, "t", text), []string{"kafkastate.New"}},
		"topic's name":  {kafkastate.Topic(out, "..", text), []string{`the topic is ".."`}},
		"the log topic": {kafkastate.Topic(out, "trident-log", text), []string{"holds the batch logs"}},
		"options":       {kafkastate.Topic(out, "t", text, kafkastate.Key(text), kafkastate.Key(word), kafkastate.Option{}), []string{"Key is given twice", "zero value"}},
		"not a struct":  {kafkastate.JSON[int](out, "t"), []string{"struct"}},
	} {
		t.Run(name, func(t *testing.T) { wantError(t, c.sink.Err, nil, c.says...) })
	}
}
