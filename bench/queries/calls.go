package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/drpc"
)

// A call reads the count of one key, and fails unless it is right.
type call func(ctx context.Context, key int) error

// calls has a method for each way of calling.
type calls struct {
	job    *job
	rdb    *redis.Client
	client *drpc.Client
	web    *http.Transport
}

func newCalls(j *job, rdb *redis.Client, callers int) calls {
	return calls{j, rdb, drpc.NewClient(j.thrift), &http.Transport{MaxIdleConnsPerHost: callers}}
}

func (c calls) close() {
	c.client.Close()
	c.web.CloseIdleConnections()
}

// check wants exactly the count of the txid, and a txid no older than the last commit before the call.
func check(key int, result string, txid, atLeast int64) error {
	if want := "[[" + strconv.FormatInt(txid*timesOf(key), 10) + "]]"; result != want || txid < atLeast {
		return fmt.Errorf("%s is %s at txid %d; want %s, and a txid from %d on", wordOf(key), result, txid, want, atLeast)
	}
	return nil
}

func (c calls) thrift(ctx context.Context, key int) error    { return c.ask(ctx, c.client, key) }
func (c calls) inProcess(ctx context.Context, key int) error { return c.ask(ctx, c.job, key) }

func (c calls) ask(ctx context.Context, h drpc.Handler, key int) error {
	atLeast := c.job.txid.Load()
	answer, err := drpc.Ask(ctx, h, "count", wordOf(key))
	if err != nil {
		return err
	}
	if len(answer.Commits) != 1 {
		return fmt.Errorf("the answer %+v does not name one commit", answer)
	}
	return check(key, answer.Result, answer.Commits[0].TxID, atLeast)
}

func (c calls) http(ctx context.Context, key int) error {
	atLeast := c.job.txid.Load()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.job.http+"/drpc/count/"+wordOf(key), nil)
	if err != nil {
		return err
	}
	response, err := c.web.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	txid, err := strconv.ParseInt(response.Header.Get("Drpc-Txid"), 10, 64)
	if err != nil {
		return fmt.Errorf("no txid in the reply %s: %s", response.Status, body)
	}
	return check(key, string(body), txid, atLeast)
}

// get reads what is stored, which may belong to a batch that has not committed.
func (c calls) get(ctx context.Context, key int) error {
	atLeast := c.job.txid.Load()
	value, err := c.rdb.Get(ctx, c.job.name+":"+wordOf(key)).Bytes()
	if err != nil {
		return err
	}
	var stored [2]int64 // txid and count
	if err := json.Unmarshal(value, &stored); err != nil {
		return err
	}
	return check(key, "[["+strconv.FormatInt(stored[1], 10)+"]]", stored[0], atLeast)
}
