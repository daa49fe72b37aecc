package kafkatest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/twmb/franz-go/pkg/kgo"
)

const patience = time.Minute

// A Client produces and administers, and fails its test on any error.
type Client struct {
	t testing.TB
	*kgo.Client
	options []kgo.Opt
}

// Connect makes a client that ends with the test. It compresses only if an option says so.
func Connect(t testing.TB, brokers []string, options ...kgo.Opt) *Client {
	t.Helper()
	return (&Client{t: t, options: []kgo.Opt{
		kgo.SeedBrokers(brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ManualFlushing(),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.MaxBufferedRecords(1 << 20), kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(10 * time.Millisecond), kgo.UnknownTopicRetries(-1),
		kgo.RetryBackoffFn(func(int) time.Duration { return 20 * time.Millisecond }),
	}}).With(options...)
}

// With makes another client, with more options and nothing cached.
func (c *Client) With(options ...kgo.Opt) *Client {
	c.t.Helper()
	options = slices.Concat(c.options, options)
	client, err := kgo.NewClient(options...)
	c.must("connecting", err)
	c.t.Cleanup(client.Close)
	return &Client{c.t, client, options}
}

func (c *Client) must(what string, err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("%s: %v", what, err)
	}
}

// Await polls until check returns nil.
func (c *Client) Await(what string, check func(context.Context) error) {
	c.t.Helper()
	// The test's context has ended by the time that cleanups run.
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var last error
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		last = check(ctx)
		return struct{}{}, last
	}, backoff.WithBackOff(backoff.NewConstantBackOff(20*time.Millisecond)))
	c.must(what, errors.Join(err, last))
}

// Send writes records, in one batch for each partition if they fit.
func (c *Client) Send(records ...*kgo.Record) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var sent kgo.FirstErrPromise
	for _, record := range records {
		c.Produce(ctx, record, sent.Promise())
	}
	c.must("flushing", c.Flush(ctx))
	c.must("producing", sent.Err())
}

// Write sends values to one partition. A value of the form "key=value" also has that key.
func (c *Client) Write(topic string, partition int, values ...string) {
	c.t.Helper()
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = &kgo.Record{Topic: topic, Partition: int32(partition), Value: []byte(value)}
		if key, _, ok := strings.Cut(value, "="); ok {
			records[i].Key = []byte(key)
		}
	}
	c.Send(records...)
}

// Begin opens a transaction, on a client with a transactional id.
func (c *Client) Begin() { c.t.Helper(); c.must("beginning a transaction", c.BeginTransaction()) }

// End commits or aborts the open transaction.
func (c *Client) End(how kgo.TransactionEndTry) {
	c.t.Helper()
	c.must("ending a transaction", c.EndTransaction(c.t.Context(), how))
}
