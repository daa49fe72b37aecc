//go:build ignore

// Produce creates a topic and writes its other arguments to it, for check-install.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"time"

	"github.com/segmentio/kafka-go"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: produce BROKER TOPIC [VALUE...]")
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	w := &kafka.Writer{
		Addr: kafka.TCP(os.Args[1]), Topic: os.Args[2], RequiredAcks: kafka.RequireAll, BatchTimeout: time.Millisecond, MaxAttempts: 60,
		// The writer takes a topic that the broker has yet to hear of for one that is missing.
		Transport: &kafka.Transport{MetadataTTL: 100 * time.Millisecond},
	}
	topic := kafka.TopicConfig{Topic: w.Topic, NumPartitions: 2, ReplicationFactor: 1}
	made, err := (&kafka.Client{Addr: w.Addr}).CreateTopics(ctx, &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{topic}})
	if err == nil {
		err = made.Errors[w.Topic]
	}
	if err != nil {
		log.Fatal(err)
	}
	var messages []kafka.Message
	for _, value := range os.Args[3:] {
		messages = append(messages, kafka.Message{Value: []byte(value)})
	}
	for {
		err := w.WriteMessages(ctx, messages...)
		if err == nil {
			return
		}
		if code, _ := errors.AsType[kafka.Error](err); code != kafka.UnknownTopicOrPartition {
			log.Fatal(err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}
