package testenv

import (
	"context"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	// patience is long because several JVMs may be starting on a small, busy machine.
	patience = 3 * time.Minute
	// attemptTimeout keeps one unanswered request from using up all the patience.
	attemptTimeout = 20 * time.Second
	pollInterval   = 25 * time.Millisecond
)

// await polls check until it returns nil, and fails the test on a [backoff.Permanent] error or when
// patience runs out. It does not use the test's context, which has ended by the time cleanups run.
func await(t testing.TB, what string, check func(context.Context) error) {
	t.Helper()
	_, err := backoff.Retry(context.Background(), func() (struct{}, error) {
		ctx, cancel := context.WithTimeout(context.Background(), attemptTimeout)
		defer cancel()
		return struct{}{}, check(ctx)
	}, backoff.WithBackOff(backoff.NewConstantBackOff(pollInterval)), backoff.WithMaxElapsedTime(patience))
	if err != nil {
		t.Fatalf("waiting for %s: %v", what, err)
	}
}

// Await polls check until it returns nil, and fails the test if that takes minutes.
func Await(t testing.TB, what string, check func(context.Context) error) {
	t.Helper()
	await(t, what, check)
}
