package main

import (
	"context"
	"fmt"
	"log"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"
)

// A trial is one job on one topic.
type trial struct {
	title string
	workload
	command []string
	delay   time.Duration // of each reply from Redis
	// perID, if not 0, is the number of ids that Redis's memory is divided by. Such a trial is long, and has one round.
	perID int
}

const customers, monthMs = 1000, 1_767_222_000_000 // January 2026 starts in Berlin

func (r *rig) chosenCases() ([]trial, error) {
	only, err := regexp.Compile(r.only)
	if err != nil {
		return nil, err
	}
	words := func(records, partitions int, codec kafka.Compression) workload {
		return workload{name: "words", input: "sentences", records: records, partitions: partitions, codec: codec, generate: sentences}
	}
	events, err := named("ysb", r.records)
	if err != nil {
		return nil, err
	}
	small, ids := r.records/4, r.records/2
	usage := func(name, state string, key func(id int) string) workload {
		return workload{name: name, input: "usage", state: state, records: ids + ids/20, generate: func(n int, record func([]byte), count counter) {
			usageEvents(n, record, func(id int, again bool) {
				if !again || state == "" {
					count(key(id), 1)
				}
			})
		}}
	}
	job := func(name string) []string { return []string{r.program("job"), name} }
	all := []trial{
		{title: "Floor: fetching sentences", workload: fetching(words(r.records, 0, 0)), command: job("fetch")},
		{title: "Floor: fetching events", workload: fetching(events), command: job("fetch")},
		{title: "`words`", workload: words(small, 0, 0), command: job("words")},
		{title: "`words`, 10 times the records", workload: words(10*small, 0, 0), command: job("words")},
		{title: "`words`, 256 partitions", workload: words(small, 256, 0), command: job("words")},
		{title: "`words`, one hot key", workload: workload{name: "hot", input: "hot", records: small, generate: oneWord}, command: job("words")},
		{title: "`words`, lz4", workload: words(small, 0, kafka.Lz4), command: job("words")},
		{title: "`words`, zstd", workload: words(small, 0, kafka.Zstd), command: job("words")},
		{title: "`words`, 1 ms to Redis", workload: words(small, 0, 0), command: job("words"), delay: time.Millisecond},
		{title: "`words`, own function", workload: words(small, 0, 0), command: job("own-function")},
		{title: "`words`, own filter", workload: words(small, 0, 0), command: job("own-filter")},
		{title: "`words`, own combiner", workload: words(small, 0, 0), command: job("own-combiner")},
		{title: "A count for each id", workload: usage("ids", "", usageID), command: job("ids"), perID: ids},
		{
			title: "A count for each id, `GOMEMLIMIT=300MiB`", perID: ids,
			workload: usage("ids", "", usageID), command: append([]string{"env", "GOMEMLIMIT=300MiB"}, job("ids")...),
		},
		{
			title: "`examples/metering`, with dedupe", perID: ids,
			workload: usage("metering", "usage", func(id int) string { return customerOf(id) + ":" + strconv.Itoa(monthMs) }),
			command:  []string{"sh", "-c", `exec "$0" -kafka "$KAFKA" -redis "$REDIS" -topic "$TOPIC" -drpc 127.0.0.1:0`, r.program("metering")},
		},
	}
	return slices.DeleteFunc(all, func(t trial) bool { return !only.MatchString(t.title) }), nil
}

func (r *rig) more(ctx context.Context) error {
	trials, err := r.chosenCases()
	if err != nil {
		return err
	}
	runs := make([][]result, len(trials))
	for round := range r.rounds {
		for i, t := range trials {
			if t.perID > 0 && round < r.rounds-1 {
				continue
			}
			got, err := r.try(ctx, t)
			if err != nil {
				return fmt.Errorf("%s: %w", t.title, err)
			}
			log.Printf("%s, round %d: %v", t.title, round+1, got)
			runs[i] = append(runs[i], got)
		}
	}
	fmt.Println("\n| Case | M records | Keys verified | M records/s | CPU ns | Redis's CPU ns | Peak MiB | First result, s | Redis's bytes an id |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
	for i, t := range trials {
		got, perID := medians(runs[i]), ""
		if t.perID > 0 {
			perID = fmt.Sprintf("%.0f ", got.redisBytes/float64(t.perID))
		}
		printRow("| %s | %.1f | %d | %.2f | %.0f | %.0f | %.0f | %.2f | %s|", t.title, float64(t.records)/1e6, got.keys,
			got.whole.rate/1e6, got.whole.cpu, got.redisCPU, got.peakMiB, got.firstResult, perID)
	}
	if !regexp.MustCompile(r.only).MatchString("Floor: Redis alone") {
		return nil
	}
	return r.redisAlone(ctx)
}

func (r *rig) try(ctx context.Context, t trial) (result, error) {
	if err := r.warm(ctx, t.workload); err != nil {
		return result{}, err
	}
	addr := r.redis.Options().Addr
	if t.delay > 0 {
		proxy, err := delayReplies(addr, t.delay)
		if err != nil {
			return result{}, err
		}
		defer proxy.Close()
		addr = proxy.Addr().String()
	}
	return r.run(ctx, t.workload, addr, t.command...)
}

// fetching counts the records of a workload's topic under one key.
func fetching(w workload) workload {
	generate := w.generate
	w.name, w.state = "fetch", ""
	w.generate = func(n int, record func([]byte), count counter) {
		if record != nil {
			generate(n, record, func(string, int) {})
		}
		count("$REDIS-MAP-STATE-GLOBAL", n)
	}
	return w
}

func oneWord(n int, record func([]byte), count counter) {
	line := []byte("storm storm storm storm storm storm storm storm storm storm")
	for range n {
		if record != nil {
			record(line)
		}
	}
	count("storm", 10*n)
}

// usageEvents are for examples/metering: a millisecond apart, each of quantity 1. Every 21st is an earlier one again.
func usageEvents(n int, record func([]byte), seen func(id int, again bool)) {
	start := time.UnixMilli(monthMs).UTC().AddDate(0, 0, 14)
	for i := range n {
		id, again := i-i/21, i%21 == 20
		if again {
			id /= 2
		}
		if record != nil {
			record(fmt.Appendf(nil, `{"id":"%s","customer":"%s","at":"%s","quantity":1}`,
				usageID(id), customerOf(id), start.Add(time.Duration(id)*time.Millisecond).Format(time.RFC3339Nano)))
		}
		seen(id, again)
	}
}

func usageID(id int) string    { return uuid(5, id) }
func customerOf(id int) string { return "c" + strconv.Itoa(id%customers) }
