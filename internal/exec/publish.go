package exec

import (
	"context"
	"errors"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

// A publish is the step that stages rows in a sink.
type publish struct {
	*kernel
	stage func(ctx context.Context, rows int, in []*tuple.Column) (bad int, err error)
}

func newPublish(w *worker, n *node) *publish {
	f := ops.Function{In: n.Sink.In, Shape: ops.Selects, Borrows: true}
	p := &publish{kernel: newKernel(w, n, f, nil), stage: n.Sink.New(w.ledger.Session())}
	p.run = p.stageAll
	return p
}

func (p *publish) push(in chunk) error {
	_, _, err := p.apply(in)
	return err
}

func (p *publish) stageAll(ctx context.Context, call *ops.Call) error {
	rest := chunk{rows: call.Rows, columns: call.In}
	for rest.rows > 0 {
		bad, err := p.stage(ctx, rest.rows, rest.columns)
		if err == nil || bad < 0 {
			return err
		}
		if call.Row = call.Rows - rest.rows + bad; errors.Is(err, ops.ErrBadRecord) {
			err = call.Reject(err)
		}
		if err != nil {
			return err
		}
		rest = rest.only(new(counting).upTo(rest.rows)[bad+1:])
	}
	return nil
}
