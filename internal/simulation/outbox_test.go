package simulation

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/tuple"
)

// An outbox keeps each published row as a key beside the log, so that a rollback takes both.
type outbox struct {
	*store
	holder *session
	claims int
}

type session struct {
	*outbox
	claim  int // the number of its last one, or 0
	serial int
	staged []states.Put
}

const publishedSpace = "published"

func (o *outbox) Open(string) states.Session { return &session{outbox: o} }

func (o *outbox) sink() states.Sink {
	return states.Sink{Name: "outbox", Log: o, In: tuple.SchemaOf(rowID), New: func(opened states.Session) func(context.Context, int, []*tuple.Column) (int, error) {
		s := opened.(*session)
		return func(_ context.Context, rows int, in []*tuple.Column) (int, error) {
			for _, row := range tuple.Values[int](in[0])[:rows] {
				s.serial++
				key := states.Key{Space: publishedSpace, Name: fmt.Sprint(s.claim, ".", s.serial)}
				s.staged = append(s.staged, states.Put{Key: key, Value: []byte(strconv.Itoa(row))})
			}
			return -1, nil
		}
	}}
}

func (s *session) Claim(ctx context.Context) error {
	return s.world.pass(ctx, &call{what: "outbox claim", store: true, advance: func() (bool, error) {
		if s.claim != 0 && s.holder != s {
			return true, states.ErrFenced
		}
		s.claims++
		s.holder, s.claim = s, s.claims
		return true, nil
	}})
}

func (s *session) Write(ctx context.Context, _ int, guards []states.Guard, puts []states.Put) error {
	claim := s.claim
	return s.write(ctx, 0, guards, puts, func() bool { return s.claims != claim })
}

// Publish keeps the staged rows if it fails, as the contract allows.
func (s *session) Publish(ctx context.Context, guards []states.Guard, puts []states.Put) error {
	err := s.Write(ctx, 0, guards, slices.Concat(s.staged, puts))
	if err == nil {
		s.staged = nil
	}
	return err
}

func (s *session) Discard() { s.staged = nil }
func (s *session) Close()   {}
