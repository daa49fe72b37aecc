package kafkawire

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/segmentio/kafka-go"
)

// ErrTooLarge says that a record batch is past the limit that the caller gave.
var ErrTooLarge = errors.New("record batch too large")

// A TopicError is a broker's refusal of one topic or partition.
type TopicError struct {
	Topic string
	Code  kafka.Error
	// Detail is the broker's own message, if it gave one.
	Detail string
}

func (e *TopicError) Error() string {
	if e.Detail != "" {
		return fmt.Sprintf("topic %q: [%d] %s: %s", e.Topic, int(e.Code), e.Code.Title(), e.Detail)
	}
	return fmt.Sprintf("topic %q: %v", e.Topic, e.Code)
}

func (e *TopicError) Unwrap() error { return e.Code }

type transient struct{ error }

func (t transient) Unwrap() error { return t.error }

// Transient reports whether waiting may cure an error from this package, or one of Kafka's codes.
func Transient(err error) bool {
	if code, ok := errors.AsType[kafka.Error](err); ok {
		return code.Temporary() || code == kafka.Unknown || code == kafka.BrokerNotAvailable || code == kafka.ReplicaNotAvailable
	}
	return errors.As(err, new(transient))
}

// codeError is nil for the code 0.
func codeError(code int16) error {
	if code == 0 {
		return nil
	}
	return diagnose(kafka.Error(code))
}

// diagnose marks an error as transient, or adds the fix.
func diagnose(err error) error {
	if Transient(err) {
		return err
	}
	if code, ok := errors.AsType[kafka.Error](err); ok {
		switch code {
		case kafka.SASLAuthenticationFailed:
			return fmt.Errorf("%w: check the user name and password in the transport's SASL", err)
		case kafka.UnsupportedSASLMechanism, kafka.IllegalSASLState:
			return fmt.Errorf("%w: set the transport's SASL to what this listener expects", err)
		case kafka.GroupAuthorizationFailed:
			return fmt.Errorf("%w: allow this user to describe and read the group", err)
		case kafka.TopicAuthorizationFailed:
			return fmt.Errorf("%w: allow this user to describe and read the topic", err)
		}
		return err
	}
	op, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return fmt.Errorf("%w: check RootCAs and ServerName in the transport's TLS", err)
	// crypto/tls reports an alert, and kafka-go an unexpected one, in no other way than these.
	case op != nil && op.Op == "remote error", errors.As(err, new(tls.RecordHeaderError)), strings.Contains(err.Error(), "expecting TLS"):
		return fmt.Errorf("%w: set the transport's TLS to what this listener expects", err)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return transient{fmt.Errorf("it hung up (%w): it is going down, or expects other TLS or SASL settings", err)}
	case errors.As(err, new(net.Error)), errors.Is(err, io.ErrClosedPipe):
		return transient{err}
	}
	return err
}
