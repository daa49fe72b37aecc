package spouttest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/gotrident/go-trident/spouts"
)

// A Subject is a spout to check.
type Subject struct {
	// Load puts the records in a new source, such as a file or a topic, and returns a function that makes a spout of
	// that source, as a restarted process would. Load may spread the records over partitions, in order within each.
	// They are distinct, and of printable ASCII. For a non-transactional spout the function is called only once.
	Load func(t *testing.T, records []string) func() spouts.Spout
	// Field is the string or []byte field that carries the records. The default is the spout's first.
	Field string
	// Endless says that the spout waits for more after the last record, rather than return io.EOF.
	Endless bool
	// Resumes has a non-transactional spout checked for going on from a position within one process.
	Resumes bool
	// Lingering lets a goroutine outlive Close if its stack has one of these strings. It is for a client's
	// connection pool, which is not the source's to close.
	Lingering []string
}

const (
	// patience is how long something may take before it counts as hung.
	patience = 30 * time.Second
	// quiet is how long a source is watched for something that should not come.
	quiet = 50 * time.Millisecond
)

// Run runs, as subtests, each check that applies to the kind that the spout declares.
func Run(t *testing.T, subject Subject) {
	t.Helper()
	if subject.Load == nil {
		t.Fatal("spouttest: Subject.Load is nil")
	}
	for _, c := range checks {
		t.Run(c.name, func(t *testing.T) {
			switch err := c.run(t, subject); {
			case errors.Is(err, errNotPromised):
				t.Skip(err)
			case err != nil:
				t.Fatal(err)
			}
		})
	}
}

var errNotPromised = errors.New("this spout does not promise it")

type check struct {
	name    string
	records int
	body    func(*trial) error
}

func (c check) run(t *testing.T, subject Subject) error {
	x := &trial{Subject: subject, ctx: t.Context(), logger: slog.New(slog.NewTextHandler(t.Output(), nil))}
	for i := range c.records {
		x.records = append(x.records, fmt.Sprintf("record-%05d%s", i, strings.Repeat("+", i%7)))
	}
	x.fresh = subject.Load(t, append([]string(nil), x.records...))
	x.spout = x.fresh()
	if err := x.start(); err != nil {
		return err
	}
	return c.body(x)
}

// A trial is one check's spout and data.
type trial struct {
	Subject
	ctx     context.Context
	logger  *slog.Logger
	records []string // sorted
	fresh   func() spouts.Spout
	spout   spouts.Spout
	info    spouts.Info
	field   int
	begin   spouts.Positions
}

func (x *trial) start() error {
	x.info = x.spout.Info()
	if x.Field != "" {
		x.field = x.info.Fields.Index(x.Field)
	}
	switch {
	case x.info.Err != nil:
		return fmt.Errorf("the spout's Info has an error: %w", x.info.Err)
	case x.info.Name == "":
		return errors.New("the spout's Info has no name")
	case x.field < 0 || x.field >= len(x.info.Fields) || !holdsText(x.info.Fields[x.field].Type):
		return fmt.Errorf("set Subject.Field to the string or []byte field that carries the records, among %v", x.info.Fields)
	}
	begin, err := await("Begin", func() (spouts.Positions, error) { return x.spout.Begin(x.ctx, x.logger) })
	if err == nil {
		x.begin, err = stored(begin)
	}
	return err
}

func holdsText(t reflect.Type) bool {
	return t.Kind() == reflect.String || t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

func (x *trial) resumes() bool { return x.Resumes || x.info.Kind != spouts.NonTransactional }
