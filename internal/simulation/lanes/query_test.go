package lanes

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

// keepAsking queries the copies, and two readers that live as long as the world, until the context ends. One of those is
// seldom used, so that it misses whole layouts.
func (w *world) keepAsking(ctx context.Context) {
	p := w.newProcess("reader", shape{})
	often, err := trident.NewReader[string, int64](p.state("sums"))
	must(err)
	seldom, err := trident.NewReader[string, int64](p.state("sums"))
	must(err)
	for n := 0; ctx.Err() == nil; n++ {
		reader := often
		if n%40 == 0 {
			reader = seldom
		}
		w.ask(p, users, func() (values, error) {
			entries, err := reader.GetAll(context.WithoutCancel(ctx), users...)
			answer := values{}
			for _, e := range entries {
				answer[e.Key] = e.Value
			}
			return answer, err
		})
		w.askACopy(context.WithoutCancel(ctx))
		time.Sleep(time.Duration(w.intN(500)) * time.Millisecond)
	}
}

func (w *world) askACopy(ctx context.Context) {
	up := w.up()
	if len(up) == 0 {
		return
	}
	p, user := up[w.intN(len(up))], users[w.intN(len(users))]
	w.pending.Go(func() {
		w.ask(p, []string{user}, func() (values, error) {
			text, err := p.job.Execute(ctx, "sum", user)
			if err != nil || text == "[[null]]" {
				return nil, err
			}
			value, err := strconv.ParseInt(strings.Trim(text, "[]"), 10, 64)
			return values{user: value}, err
		})
	})
}

// ask requires that each value was the committed one at some moment of the query.
func (w *world) ask(p *process, keys []string, query func() (values, error)) {
	w.mu.Lock()
	from := map[string]int{}
	for _, user := range keys {
		from[user] = len(w.committed[user])
	}
	w.mu.Unlock()
	answer, err := query()
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		if !errors.Is(err, states.ErrUnavailable) {
			w.fail(wrongError, "a query of %s ends with %v", p.name, err)
		}
		return
	}
	if w.counts[answered]++; w.layout.Moving {
		w.counts[answeredInMove]++
	}
	for _, user := range keys {
		if allowed := append([]int64{0}, w.committed[user]...)[from[user]:]; !slices.Contains(allowed, answer[user]) {
			w.fail(wrongAnswer, "%s has %x for %q, which was %x meanwhile", p.name, answer[user], user, allowed)
		}
	}
}
