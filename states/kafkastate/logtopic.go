package kafkastate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/gotrident/go-trident/internal/kafkawire"
)

// logSettings keep the topic small, which bounds the search for a job that is new or has long been stopped.
func logSettings() map[string]string {
	return map[string]string{
		"cleanup.policy":                 "compact",
		"segment.bytes":                  "16777216", // the active segment is never compacted
		"delete.retention.ms":            "600000",   // transaction markers stay for this long
		"min.compaction.lag.ms":          "0",
		"max.message.bytes":              "8388608", // a record grows with the job's input partitions
		"message.timestamp.type":         "LogAppendTime",
		"unclean.leader.election.enable": "false",
	}
}

// logPartition is always the first: with any rule that counted them, adding a partition would lose the logs.
func (s *session) logPartition() (kafkawire.Partition, error) {
	partitions, err := s.cluster.Partitions(s.output.cfg.LogTopic)
	if err != nil {
		return kafkawire.Partition{}, err
	}
	return partitions[0], nil
}

// ensureLog makes the log topic if it is missing, and refuses one that would lose a log.
func (s *session) ensureLog() (log kafkawire.Partition, err error) {
	topic := s.output.cfg.LogTopic
	err = s.cluster.Insist(kafka.Error.Temporary, func() error {
		if log, err = s.logPartition(); errors.Is(err, kafkawire.ErrNoTopic) {
			return s.createLog()
		} else if err != nil {
			return err
		}
		if _, err := s.cluster.Leader(log); err != nil {
			return err
		}
		if s.output.shared.checked(log) {
			return nil
		}
		settings, err := s.cluster.Settings(topic)
		if policy, known := settings["cleanup.policy"]; known && policy != "compact" {
			return fmt.Errorf("the log topic %q has cleanup.policy=%s, so retention would delete the log of a job that is idle: set it to compact", topic, policy)
		}
		if err == nil {
			s.output.shared.check.Store(&check{log.TopicID, time.Now()})
		}
		return err
	})
	return log, err
}

// createLog returns a temporary error when it succeeds, since the brokers have yet to hear of the topic.
func (s *session) createLog() error {
	topic := s.output.cfg.LogTopic
	conn, err := s.cluster.Controller(topic)
	if err != nil {
		return err
	}
	if err := conn.CreateTopic(topic, 1, s.output.cfg.LogReplicas, logSettings()); err != nil && !errors.Is(err, kafka.TopicAlreadyExists) {
		return fmt.Errorf("creating the log topic: %w", err)
	}
	return &kafkawire.TopicError{Topic: topic, Code: kafka.LeaderNotAvailable}
}

// load reads the lane's entries.
func (s *session) load(ctx context.Context) error {
	topic := s.output.cfg.LogTopic
	return s.cluster.Insist(kafka.Error.Temporary, func() error {
		log, err := s.logPartition()
		switch missing := errors.Is(err, kafkawire.ErrNoTopic); {
		case missing && s.claimed:
			// The claim has seen the topic, so this broker may only be behind.
			return &kafkawire.TopicError{Topic: topic, Code: kafka.UnknownTopicOrPartition}
		case missing:
			s.entries = entries{}
			return nil
		case err != nil:
			return err
		}
		conn, err := s.cluster.Leader(log)
		if err != nil {
			return err
		}
		record, err := s.output.shared.latestRecord(ctx, conn, log, s.lane)
		if code, ok := errors.AsType[kafka.Error](err); ok {
			return &kafkawire.TopicError{Topic: topic, Code: code}
		}
		if err == nil {
			s.entries, err = record.entries()
		}
		if err != nil {
			return fmt.Errorf("topic %q: %w", topic, err)
		}
		return nil
	})
}
