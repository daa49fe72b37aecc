package kafkaspout

import (
	"context"
	"errors"
	"slices"

	"github.com/gotrident/go-trident/internal/kafkawire"
)

// A directory finds the leaders of partitions, by asking any broker that answers.
type directory struct {
	cfg     Config
	brokers []string // those of the configuration, then those that the cluster last named
	conn    *kafkawire.Conn
}

func newDirectory(cfg Config) *directory { return &directory{cfg: cfg, brokers: cfg.Brokers} }

func (d *directory) lookUp(ctx context.Context, topics []string) ([]kafkawire.Topic, error) {
	if d.conn != nil {
		if found, err := d.ask(topics); err == nil {
			return found, nil
		}
	}
	var failures []error
	for _, addr := range d.brokers {
		var err error
		if d.conn, err = kafkawire.Dial(ctx, d.cfg.Transport, addr); err == nil {
			var found []kafkawire.Topic
			if found, err = d.ask(topics); err == nil {
				return found, nil
			}
		}
		if !kafkawire.Transient(err) {
			return nil, err
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}

func (d *directory) ask(topics []string) ([]kafkawire.Topic, error) {
	metadata, err := d.conn.Metadata(topics)
	if err != nil {
		d.close()
		return nil, err
	}
	others := slices.DeleteFunc(metadata.Brokers, func(addr string) bool { return slices.Contains(d.cfg.Brokers, addr) })
	d.brokers = slices.Concat(d.cfg.Brokers, others)
	return metadata.Topics, nil
}

func (d *directory) close() {
	if d.conn != nil {
		d.conn.Close()
		d.conn = nil
	}
}
