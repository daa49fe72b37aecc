package kafkastate

import (
	"errors"
	"fmt"

	"github.com/segmentio/kafka-go"

	"github.com/gotrident/go-trident/internal/kafkawire"
	"github.com/gotrident/go-trident/states"
)

// explain marks an error that a new claim may cure, and adds the fix to the others.
func (s *session) explain(err error) error {
	if err == nil {
		return nil
	}
	code, _ := errors.AsType[kafka.Error](err)
	refused, _ := errors.AsType[*kafkawire.TopicError](err)
	onLog := refused != nil && refused.Topic == s.output.cfg.LogTopic
	switch code {
	case kafka.ProducerFenced, kafka.InvalidProducerEpoch, kafka.InvalidProducerIDMapping, kafka.InvalidTransactionState:
		return fmt.Errorf("%w: Kafka has ended the transaction, because it timed out or another process took over: [%d] %s",
			states.ErrUnavailable, int(code), code.Title())
	case kafka.ConcurrentTransactions, kafka.OutOfOrderSequenceNumber, kafka.UnknownProducerId, kafka.OffsetOutOfRange:
		return fmt.Errorf("%w: %w", states.ErrUnavailable, err)
	case kafka.TransactionalIDAuthorizationFailed:
		return fmt.Errorf("[%d] %s: allow this user to write to the transactional id %q", int(code), code.Title(), s.producer.Name)
	case kafka.InvalidTransactionTimeout:
		return fmt.Errorf("kafkastate.Config.TransactionTimeout is %v, which is above the brokers' transaction.max.timeout.ms", s.producer.timeout)
	case kafka.TopicAuthorizationFailed:
		if onLog {
			return fmt.Errorf("%w: allow this user to read and write it, and to create it if it is missing", err)
		}
		return fmt.Errorf("%w: allow this user to write to it", err)
	case kafka.MessageSizeTooLarge, kafka.RecordListTooLarge:
		if onLog {
			return fmt.Errorf("%w: raise its max.message.bytes", err)
		}
		return fmt.Errorf("%w: allow this user to describe the topic's settings, or set kafkastate.Config.MaxRecordBytes to its max.message.bytes", err)
	}
	if kafkawire.Transient(err) {
		return fmt.Errorf("%w: %w", states.ErrUnavailable, err)
	}
	return err
}
