package kafkaspout

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/gotrident/go-trident/internal/kafkawire"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/tuple"
)

// Opaque reads each record's value into a field, which is null for a tombstone. After a failure it resumes from the
// last commit with the partitions that it can reach. It gives exactly-once results with an opaque state.
func Opaque[T ~string | ~[]byte](cfg Config, value tuple.Field[T], more ...Option) spouts.Spout {
	return newSpout(spouts.Opaque, cfg, value, more)
}

// Transactional is like [Opaque], but replays a failed batch with the same records, and so must wait for each
// partition in it. It gives exactly-once results with a transactional or an opaque state.
func Transactional[T ~string | ~[]byte](cfg Config, value tuple.Field[T], more ...Option) spouts.Spout {
	return newSpout(spouts.Transactional, cfg, value, more)
}

// NonTransactional reads as [Opaque] does, but promises nothing. It never stops for a lost position: it takes [Stop]
// for [FromEarliest].
func NonTransactional[T ~string | ~[]byte](cfg Config, value tuple.Field[T], more ...Option) spouts.Spout {
	if cfg.OnLost == Stop {
		cfg.OnLost = FromEarliest
	}
	return newSpout(spouts.NonTransactional, cfg, value, more)
}

type spout struct {
	cfg    Config
	info   spouts.Info
	fields []Option
	chunks sync.Pool // of *chunk
	roster *roster
	mirror *mirror

	mu     sync.Mutex
	feeds  []*feed        // those that lanes share
	widths map[string]int // the most partitions that each topic was seen with
}

func newSpout(kind spouts.Kind, cfg Config, value tuple.Ref, more []Option) *spout {
	s := &spout{fields: append([]Option{nullable(valuePart, value)}, more...), widths: map[string]int{}}
	s.info = spouts.Info{Name: "kafka(" + strings.Join(cfg.Topics, ",") + ")", Kind: kind, Borrows: true, Watched: true, Mixed: len(cfg.Topics) > 1}
	s.cfg, s.info.Err = cfg.settled()
	s.roster = &roster{cfg: s.cfg}
	s.mirror = newMirror(s.roster)
	s.chunks.New = func() any { return &chunk{decoder: kafkawire.Decoder{Limit: s.cfg.MaxBatchBytes}} }
	for i, field := range s.fields {
		var mistake error
		first := slices.IndexFunc(s.fields, func(other Option) bool { return other.part == field.part })
		switch name := field.spec.Name; {
		case name == "":
			mistake = fmt.Errorf("field %d of the spout has no name: give it one", i+1)
		case s.info.Fields.Index(name) >= 0:
			mistake = fmt.Errorf("two of the spout's fields are named %q: rename one", name)
		case first < i:
			mistake = fmt.Errorf("the fields %q and %q come from the same option: keep one", s.fields[first].spec.Name, name)
		default:
			s.info.Fields = append(s.info.Fields, field.spec)
		}
		s.info.Err = errors.Join(s.info.Err, mistake)
	}
	return s
}

// counts says whether positions count records.
func (s *spout) counts() bool { return s.info.Kind == spouts.Transactional }

func (s *spout) Info() spouts.Info { return s.info }
