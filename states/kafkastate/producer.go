package kafkastate

import (
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"
	"golang.org/x/sync/errgroup"

	"github.com/gotrident/go-trident/internal/kafkawire"
	"github.com/gotrident/go-trident/states"
)

// maxRequestBytes is far below what a broker takes by default, and enough to fill a fast link.
const maxRequestBytes = 8 << 20

// A producer is a session's hold on its lane's transactional id. It never sends a batch twice. After any failure it
// gets a new epoch, so that Kafka refuses whatever is still on its way, and the log tells what became of the transaction.
type producer struct {
	kafkawire.Producer
	timeout   time.Duration
	sequences map[place]int32
	open      bool // a transaction may be
	asked     bool // for a new epoch, which may have been given
}

type place struct {
	topic kafkawire.TopicID
	name  string
	index int32
}

// A parcel is what a transaction writes to one partition.
type parcel struct {
	kafkawire.Partition
	batches []kafkawire.Batch
}

// claim ends the id's open transaction, and gets a new epoch.
func (p *producer) claim(c *kafkawire.Client) error {
	return c.Coordinate(p.Name, func(conn *kafkawire.Conn) error {
		var current bool
		if p.ID >= 0 {
			var err error
			if current, err = p.look(conn); err != nil {
				return err
			}
		}
		p.asked = true
		next, err := conn.InitProducer(p.Producer, p.timeout)
		switch fenced := errors.Is(err, kafka.ProducerFenced) || errors.Is(err, kafka.InvalidProducerEpoch); {
		case fenced && (current || p.ID < 0):
			return kafka.ConcurrentTransactions // The epoch has only just moved: look again.
		case fenced:
			return p.fenced()
		case err != nil:
			return err
		}
		p.Producer, p.sequences, p.open, p.asked = next, map[place]int32{}, false, false
		return nil
	})
}

// look asks what became of the id, because initialising blindly would abort a successor's transaction, and because
// Kafka gives a producer that timed out the same error as one that was replaced. It reports whether the id's epoch
// is ours. If it is not, and there is no error, only initialising can tell a successor from our own lost request.
func (p *producer) look(conn *kafkawire.Conn) (current bool, err error) {
	t, err := conn.Transaction(p.Name)
	switch {
	case errors.Is(err, kafka.TransactionalIDNotFound):
		return true, nil // The job has been idle for so long that Kafka forgot it.
	case err != nil:
		return false, err
	case t.Producer == p.Producer:
		return true, nil
	case t.State == "Empty" && p.asked:
		return false, nil
	case t.ID == p.ID && t.Epoch == p.Epoch+1 && (t.State == "PrepareAbort" || t.State == "CompleteAbort"):
		// The coordinator raises the epoch by one as it aborts our transaction. If it did so for a successor, that
		// one has yet to initialise, and will fence us when it does.
		p.Epoch = t.Epoch
		return true, nil
	}
	return false, p.fenced()
}

func (p *producer) fenced() error {
	return fmt.Errorf("%w, with the transactional id %q", states.ErrFenced, p.Name)
}

// transact writes the parcels, among which those of one topic are adjacent, in one transaction.
func (p *producer) transact(c *kafkawire.Client, parcels []parcel) error {
	var partitions []kafkawire.Partition
	byLeader := map[*kafkawire.Conn][]parcel{}
	for _, parcel := range parcels {
		conn, err := c.Leader(parcel.Partition)
		if err != nil {
			return err
		}
		at := place{parcel.TopicID, parcel.Topic, parcel.Index}
		for _, b := range parcel.batches {
			p.sequences[at] = b.Seal(p.Producer, p.sequences[at])
		}
		partitions, byLeader[conn] = append(partitions, parcel.Partition), append(byLeader[conn], parcel)
	}
	p.open = true
	if err := c.Coordinate(p.Name, func(conn *kafkawire.Conn) error { return conn.AddPartitions(p.Producer, partitions) }); err != nil {
		return err
	}
	var sends errgroup.Group
	for conn, parcels := range byLeader {
		sends.Go(func() error { return p.send(conn, parcels) })
	}
	if err := sends.Wait(); err != nil {
		return err
	}
	return p.end(c, true)
}

// send empties one leader's parcels. A request takes only one batch from each.
func (p *producer) send(conn *kafkawire.Conn, parcels []parcel) error {
	for {
		var writes []kafkawire.Write
		for i, size := 0, 0; i < len(parcels) && size < maxRequestBytes; i++ {
			if next := &parcels[i]; len(next.batches) > 0 {
				writes = append(writes, kafkawire.Write{Partition: next.Partition, Batch: next.batches[0]})
				size, next.batches = size+len(next.batches[0]), next.batches[1:]
			}
		}
		if writes == nil {
			return nil
		}
		if err := conn.Produce(p.Producer, writes); err != nil {
			return err
		}
	}
}

func (p *producer) end(c *kafkawire.Client, commit bool) error {
	err := c.Coordinate(p.Name, func(conn *kafkawire.Conn) error { return conn.EndTransaction(p.Producer, commit) })
	p.open = err != nil
	return err
}
