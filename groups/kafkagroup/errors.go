package kafkagroup

import (
	"errors"
	"fmt"

	"github.com/segmentio/kafka-go"

	"github.com/gotrident/go-trident/internal/kafkawire"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
)

// explain marks an error of a topic that waiting may cure, and adds the fix to the others.
func explain(err error) error {
	switch {
	case kafkawire.Transient(err):
		return fmt.Errorf("%w: %w", spouts.ErrUnavailable, err)
	case errors.Is(err, kafka.TopicAuthorizationFailed):
		return fmt.Errorf("%w: allow this user to create, alter, read, write and delete the topics whose names start with the group's", err)
	case errors.Is(err, kafka.InvalidReplicationFactor):
		return fmt.Errorf("%w: lower kafkagroup.Config.Replicas, or start the brokers that are down", err)
	}
	return err
}

func unavailable(err error) bool {
	return errors.Is(err, spouts.ErrUnavailable) || errors.Is(err, states.ErrUnavailable)
}
