package deadletter

import (
	"context"
	"maps"

	"github.com/gotrident/go-trident/spouts"
)

// extended gives the feeder the optional interfaces that its inner spout has, and no others.
func (f *feeder) extended() spouts.Spout {
	_, divides := f.inner.(spouts.Divider)
	_, gauges := f.inner.(spouts.Gauge)
	switch {
	case divides && gauges:
		return struct {
			*feeder
			divider
			gauge
		}{f, divider{f}, gauge{f}}
	case divides:
		return struct {
			*feeder
			divider
		}{f, divider{f}}
	case gauges:
		return struct {
			*feeder
			gauge
		}{f, gauge{f}}
	}
	return f
}

type divider struct{ of *feeder }

// Partitions names the letters even when there are none to feed, so that a group keeps how far they have been fed.
func (d divider) Partitions(ctx context.Context) ([]string, error) {
	names, err := d.of.inner.(spouts.Divider).Partitions(ctx)
	if err != nil {
		return nil, err
	}
	return append(names[:len(names):len(names)], partition), nil
}

// noEnds is the watcher of the letters alone, which have no part in the watermark.
type noEnds struct{}

func (noEnds) Ends() map[string]spouts.End { return map[string]spouts.End{} }

type gauge struct{ of *feeder }

// Lag counts the letters of other streams too, so it is an upper bound.
func (g gauge) Lag(ctx context.Context, at spouts.Positions) (map[string]int64, error) {
	fed, err := g.of.fedAt(at)
	if err != nil {
		return nil, err
	}
	others, err := g.of.inner.(spouts.Gauge).Lag(ctx, inner(at))
	lags := map[string]int64{partition: max(g.of.through-fed, 0)}
	maps.Copy(lags, others)
	return lags, err
}
