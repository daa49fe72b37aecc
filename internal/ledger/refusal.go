package ledger

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/gotrident/go-trident/states"
)

func isRefusal(err error) bool { return errors.Is(err, ErrDataLost) || errors.Is(err, ErrIncompatible) }

// surveyTwice lets a refusal stand only if it comes again. Nothing is fenced yet, so a survey may see the writes of an
// owner who is then rolled back, which leaves no trace in the log.
func (l *Ledger) surveyTwice(ctx context.Context, log logRecord) (next logRecord, err error) {
	for range 2 {
		next, err = l.survey(ctx, log)
		if err = l.unlessOvertaken(ctx, log, err); !isRefusal(err) {
			break
		}
	}
	return next, err
}

// unlessOvertaken turns a refusal into a conflict if it rests on a log that is out of date: another
// owner has been at work since, or log and state were rolled back together.
func (l *Ledger) unlessOvertaken(ctx context.Context, seen logRecord, refusal error) error {
	if !isRefusal(refusal) {
		return refusal
	}
	now, err := l.readLog(ctx)
	if err == nil && (now.log.Epoch != seen.Epoch || !maps.Equal(now.log.States, seen.States)) {
		err = fmt.Errorf("the batch log changed during the take-over: %w", states.ErrConflict)
	}
	if err != nil {
		return err
	}
	return refusal
}
