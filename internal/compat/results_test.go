package compat

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/ops/decimal"
	"github.com/gotrident/go-trident/ops/distinct"
	"github.com/gotrident/go-trident/ops/quantile"
	"github.com/gotrident/go-trident/ops/topk"
	"github.com/gotrident/go-trident/trident"
	"github.com/gotrident/go-trident/trident/deadletter"
)

// results has numbers by state and key.
type results map[string]int64

type userWindow struct {
	User        string
	WindowStart int64
}

// tally works out, with none of the library's code, what so many parts give, and the rows that are published.
func tally(d design, parts int) (r results, rows []string) {
	r = results{"unique {}": int64(parts * partSize)}
	watermark := eventNumber(parts*partSize - partitions).At.Add(-lateness)
	minutes := map[userWindow]int64{}
	for part := range parts {
		if d.on == memcachedPair {
			r["letters {}"]++
		} else {
			r[fmt.Sprintf("letters %q", badRecord(part))] = int64(part + 1)
		}
		for _, e := range eventsOf(part) {
			r["counts "+e.User]++
			r["largest "+e.User] = max(r["largest "+e.User], e.Cents)
			r["hashed "+e.User] += e.Cents
			r["total {}"] += e.Cents
			r[fmt.Sprint("sessions ", userWindow{e.User, eventNumber(e.n - e.n%5).At.UnixMilli()})]++
			minutes[userWindow{e.User, e.At.Truncate(time.Minute).UnixMilli()}]++
			if d.transactional {
				r["paid "+e.User] += e.Cents
			}
			if d.on == memcachedPair {
				r[spacedName+" "+e.User]++
				r[longName+" "+e.User]++
			}
			if d.sketches {
				for _, counter := range []string{"beside {}", "mean count", "spread count", "top " + e.User} {
					r[counter]++
				}
				r["prices cents"] += e.Cents
				r["mean sum"] += e.Cents
				r["ids estimate"] = r["unique {}"]
				r["spread largest"] = max(r["spread largest"], e.Cents)
			}
		}
	}
	for key, n := range minutes {
		end := time.UnixMilli(key.WindowStart).Add(time.Minute)
		if end.Add(keep).After(watermark) {
			r[fmt.Sprint("minutes ", key)] = n
		}
		if !end.After(watermark) {
			r["closed "+key.User] += n
			rows = append(rows, fmt.Sprintf(`{"user":%q,"window_start":%d,"count":%d}`, key.User, key.WindowStart, n))
		}
	}
	slices.Sort(rows)
	return r, rows
}

// possibleKeys gives every key of a type that the input can make, for a store that cannot list them.
func possibleKeys[K comparable]() (keys []K) {
	for n := range allParts * partSize {
		e := eventNumber(n)
		minute := e.At.Truncate(time.Minute)
		for _, candidate := range []any{struct{}{}, e.User, userWindow{e.User, e.At.UnixMilli()}, userWindow{e.User, minute.UnixMilli()}} {
			if key, fits := candidate.(K); fits && !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

func scan[K comparable, V any](ctx context.Context, w *world, state string, each func(K, V)) error {
	reader, err := trident.NewReader[K, V](w.state(state))
	if err != nil {
		return err
	}
	if w.on == memcachedPair {
		entries, err := reader.GetAll(ctx, possibleKeys[K]()...)
		for _, entry := range entries {
			each(entry.Key, entry.Value)
		}
		return err
	}
	for entry, err := range reader.Scan(ctx) {
		if err != nil {
			return err
		}
		each(entry.Key, entry.Value)
	}
	return nil
}

func numbers[K comparable](ctx context.Context, w *world, r results, states ...string) (err error) {
	for _, state := range states {
		err = errors.Join(err, scan(ctx, w, state, func(key K, n int64) { r[state+" "+fmt.Sprint(key)] = n }))
	}
	return err
}

func (w *world) readLetters(ctx context.Context, r results) error {
	if w.on == memcachedPair {
		return numbers[struct{}](ctx, w, r, "letters")
	}
	for letter, err := range deadletter.List(ctx, w.state("letters"), 0) {
		if err != nil {
			return err
		}
		r[fmt.Sprintf("letters %q", letter.Record)] = letter.Number
	}
	return nil
}

// read gives what has been committed.
func (w *world) read(ctx context.Context) (results, error) {
	r := results{}
	return r, errors.Join(
		w.readLetters(ctx, r),
		numbers[string](ctx, w, r, "counts", "largest", "hashed", "paid", "closed", spacedName, longName),
		numbers[struct{}](ctx, w, r, "total", "unique", "beside"),
		numbers[userWindow](ctx, w, r, "minutes", "sessions"),
		scan(ctx, w, "prices", func(_ struct{}, sum decimal.Decimal) {
			var whole, part int64
			_, _ = fmt.Sscanf(sum.String(), "%d.%2d", &whole, &part) // A wrong form gives a wrong number.
			r["prices cents"] = 100*whole + part
		}),
		scan(ctx, w, "mean", func(_ struct{}, mean ops.Average[int64]) { r["mean sum"], r["mean count"] = mean.Sum, mean.Count }),
		scan(ctx, w, "ids", func(_ struct{}, ids distinct.Sketch) { r["ids estimate"] = ids.Estimate() }),
		scan(ctx, w, "spread", func(_ struct{}, spread quantile.Sketch) {
			r["spread count"], r["spread largest"] = spread.Count(), int64(math.Round(spread.Quantile(1)))
		}),
		scan(ctx, w, "top", func(_ struct{}, top topk.Sketch) {
			for _, item := range top.Top() {
				r["top "+item.Value] = item.Count
			}
		}),
	)
}

// holds returns an error unless the states have what so many parts give.
func (w *world) holds(ctx context.Context, d design, parts int, options ...cmp.Option) error {
	got, err := w.read(ctx)
	want, _ := tally(d, parts)
	if diff := cmp.Diff(want, got, options...); err == nil && diff != "" {
		return fmt.Errorf("the states after %d parts (-want +got):\n%s", parts, diff)
	}
	return err
}

// await gives up early if the job has ended.
func (w *world) await(d design, parts int) {
	w.t.Helper()
	w.Await("the results", func(context.Context) error {
		if w.t.Failed() {
			w.t.FailNow()
		}
		return w.holds(w.t.Context(), d, parts)
	})
}
