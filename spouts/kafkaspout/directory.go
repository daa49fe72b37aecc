package kafkaspout

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/gotrident/go-trident/internal/kafkawire"
)

// A directory finds the leaders of partitions, by asking any broker that answers.
type directory struct {
	*roster
	// brokers are those of the configuration and those that the cluster last named. The first is the one to ask.
	brokers []string
	conn    *kafkawire.Conn
}

// A roster lets a spout's later directories start from what earlier ones have learnt, since the brokers of the
// configuration may be gone by then.
type roster struct {
	cfg   Config
	known atomic.Pointer[[]string]
}

func (r *roster) directory() *directory {
	if known := r.known.Load(); known != nil {
		return &directory{roster: r, brokers: *known}
	}
	return &directory{roster: r, brokers: r.cfg.Brokers}
}

func (d *directory) lookUp(ctx context.Context, topics []string) ([]kafkawire.Topic, error) {
	var failures []error
	for range len(d.brokers) {
		found, err := d.ask(ctx, topics)
		if err == nil {
			return found, nil
		}
		d.close()
		if !kafkawire.Transient(err) {
			return nil, err
		}
		failures, d.brokers = append(failures, err), slices.Concat(d.brokers[1:], d.brokers[:1])
	}
	return nil, errors.Join(failures...)
}

func (d *directory) ask(ctx context.Context, topics []string) (_ []kafkawire.Topic, err error) {
	if d.conn == nil {
		if d.conn, err = kafkawire.Dial(ctx, d.cfg.Transport, d.brokers[0]); err != nil {
			return nil, err
		}
	}
	metadata, err := d.conn.Metadata(topics)
	if err != nil {
		return nil, err
	}
	brokers := []string{d.brokers[0]}
	for _, addr := range slices.Concat(d.cfg.Brokers, metadata.Brokers) {
		if !slices.Contains(brokers, addr) {
			brokers = append(brokers, addr)
		}
	}
	d.brokers = brokers
	d.known.Store(&brokers)
	return metadata.Topics, nil
}

func (d *directory) close() {
	if d.conn != nil {
		d.conn.Close()
		d.conn = nil
	}
}
