package simulation

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

const (
	wordID trident.Field[int]       = "id"
	word   trident.Field[string]    = "word"
	weight trident.Field[int64]     = "weight"
	sum    trident.Field[int64]     = "sum"
	total  trident.Field[int64]     = "total"
	rowID  trident.Field[int]       = "row"
	number trident.Field[int64]     = "number"
	at     trident.Field[time.Time] = "at"
	bad    trident.Field[bool]      = "bad"
)

// handle gives a store as a program would hold it.
func (w *world) handle(index int) states.Store {
	if w.Publishing && index == w.LogStore {
		return w.outbox
	}
	if w.Atomic {
		return scanner{w.stores[index]}
	}
	return w.stores[index]
}

// newJob builds what one process runs: a sum for each word, perhaps a global total and features, and a query of all of them.
func (w *world) newJob() *trident.Job {
	spell := ops.Map(wordID, word, func(id int) string { return w.words[id] })
	top := trident.NewTopology("sim")
	rows := w.rows(top)
	sums := rows.Each(spell).GroupBy(word).PersistAggregate(w.state("sums"), ops.Sum(weight, sum))
	closed := w.addFeatures(top, rows, sums)
	var global *trident.State
	if len(w.Kinds) == 2 {
		global = rows.PersistAggregate(w.result("total"), ops.Sum(weight, total))
	}

	if w.Committer {
		top.NewBolt("outside", 1, ops.Committer(func(task ops.Task) ops.BatchBolt[weighed, struct{}] {
			return &committer{world: w, txid: task.TxID}
		}), cmp.Or(closed, rows).GlobalGrouping())
	}

	query := top.NewDRPCStream("all").Each(ops.FlatMap(trident.Args, wordID, func(string) []int {
		ids := make([]int, len(w.words))
		for i := range ids {
			ids[i] = i
		}
		return ids
	})).Each(spell)
	if global == nil {
		query.StateQuery(sums, ops.MapGet(word, sum)).Project(sum)
	} else {
		if w.GlobalFirst {
			query = query.StateQuery(global, ops.SnapshotGet(total)).StateQuery(sums, ops.MapGet(word, sum))
		} else {
			query = query.StateQuery(sums, ops.MapGet(word, sum)).StateQuery(global, ops.SnapshotGet(total))
		}
		query.Project(sum, total)
	}

	job, err := top.Build(trident.WithLogger(nil), trident.WithLogStore(w.handle(w.LogStore)), trident.WithParallelism(w.Workers),
		trident.WithBatchSize(w.BatchSize), trident.WithBatchDelay(w.BatchDelay), trident.WithMaxPending(w.MaxPending), trident.WithRetries(1<<30))
	if err != nil {
		panic(err)
	}
	return job
}

// askJob reads every value in one DRPC call.
func (w *world) askJob(ctx context.Context, job *trident.Job) (values, error) {
	reply, err := job.Execute(ctx, "all", "")
	if err != nil {
		return nil, err
	}
	var rows [][]int64
	if err := json.Unmarshal([]byte(reply), &rows); err != nil || len(rows) != len(w.words) {
		return nil, fmt.Errorf("the reply is %s", reply)
	}
	var answer values
	for _, row := range rows {
		answer = append(answer, row[0])
	}
	return append(answer, rows[0][1:]...), nil
}

// askReader reads every word's sum, as another program would.
func (w *world) askReader(ctx context.Context) (values, error) {
	entries, err := w.reader.GetAll(ctx, w.words...)
	answer := make(values, len(w.words))
	for _, entry := range entries {
		answer[entry.Key[0]-'a'] = entry.Value
	}
	return answer, err
}
