package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/gotrident/go-trident/spouts"
)

// Clocks is the name, which no stream can have, under which the engine keeps its watermarks and counters among the
// positions. They then commit and replay as those do.
const Clocks = ""

// surveyStreams gives the log a position for each of the topology's streams, and retires the others.
func (l *Ledger) surveyStreams(ctx context.Context, log *logRecord) error {
	live, retired := Streams{}, Streams{}
	maps.Copy(retired, log.Retired)
	maps.Copy(retired, log.Streams)
	if clocks, kept := retired[Clocks]; kept {
		live[Clocks] = clocks
		delete(retired, Clocks)
	}
	var added []string
	for _, name := range slices.Sorted(maps.Keys(l.cfg.Spouts)) {
		if positions, known := retired[name]; known {
			live[name] = positions
			delete(retired, name)
		} else {
			added = append(added, name)
		}
	}
	for _, name := range added {
		for old := range log.Streams {
			if l.cfg.Spouts[old] == nil && old != Clocks {
				return incompatible("stream %q is gone and stream %q is new. If it was renamed, it would count its input again: "+
					"keep the old name, or remove one stream and add the other in separate runs", old, name)
			}
		}
		if l.begun[name] == nil {
			positions, err := l.cfg.Spouts[name].Begin(ctx, l.cfg.Logger.With("stream", name))
			if err == nil {
				_, err = json.Marshal(positions)
			}
			if err != nil {
				return fmt.Errorf("stream %q: %w", name, err)
			}
			l.begun[name] = spouts.Positions{}
			maps.Copy(l.begun[name], positions)
		}
		live[name] = l.begun[name]
	}
	log.Streams, log.Retired = live, retired
	return nil
}
