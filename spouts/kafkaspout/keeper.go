package kafkaspout

import (
	"context"

	"github.com/gotrident/go-trident/internal/kafkawire"
)

// A groupKeeper is a connection to the broker that keeps a consumer group's offsets.
type groupKeeper struct {
	directory *directory
	group     string
	conn      *kafkawire.Conn
}

// ask makes requests of the broker. After a failure, the next call looks for it again.
func (k *groupKeeper) ask(ctx context.Context, request func(*kafkawire.Conn) error) (err error) {
	if k.conn == nil {
		if k.conn, err = k.dial(ctx); err != nil {
			return err
		}
	}
	if err = request(k.conn); err != nil {
		k.close()
	}
	return err
}

func (k *groupKeeper) dial(ctx context.Context) (*kafkawire.Conn, error) {
	defer k.directory.close()
	if _, err := k.directory.lookUp(ctx, nil); err != nil {
		return nil, err
	}
	addr, err := k.directory.conn.GroupKeeper(k.group)
	if err != nil {
		return nil, err
	}
	return kafkawire.Dial(ctx, k.directory.cfg.Transport, addr)
}

func (k *groupKeeper) close() {
	if k.conn != nil {
		k.conn.Close()
		k.conn = nil
	}
}
