package main

import (
	"context"
	"io"
	"time"

	"github.com/gotrident/go-trident/spouts"
)

// Tuple is one message of the queue.
type Tuple struct{ ID int }

// Range is a batch's metadata: the messages from First up to End.
type Range struct{ First, End int }

// A queue is a coordinator and its emitters, over messages that are numbered from 0.
type queue struct {
	messages, batch int
	latency         time.Duration
}

func (q queue) NextBatch(_ context.Context, previous Range) (Range, error) {
	if previous.End == q.messages {
		return previous, io.EOF
	}
	return Range{previous.End, min(previous.End+q.batch, q.messages)}, nil
}

func (q queue) EmitBatch(_ context.Context, _ spouts.Attempt, batch Range, emitter, emitters int) (share []Tuple, _ error) {
	time.Sleep(q.latency)
	for id := batch.First + emitter; id < batch.End; id += emitters {
		share = append(share, Tuple{id})
	}
	return share, nil
}
