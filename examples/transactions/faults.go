package main

import (
	"errors"

	"github.com/gotrident/go-trident/ops"
)

// faults fails the first attempt at one txid in so many, at each of the moments in turn.
type faults int64

type moment int64

const (
	whileProcessing moment = iota
	beforeWrite
	afterWrite // as when a reply is lost: a plain counter would take the batch twice
	moments
)

func (every faults) at(task ops.Task, now moment) error {
	if every > 0 && task.Attempt == 0 && task.TxID%int64(every) == 0 && moment(task.TxID/int64(every))%moments == now {
		return errors.New("injected failure")
	}
	return nil
}
