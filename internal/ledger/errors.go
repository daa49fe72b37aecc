package ledger

import (
	"errors"
	"fmt"

	"github.com/gotrident/go-trident/groups"
	"github.com/gotrident/go-trident/states"
)

// No retry cures an error with one of these in its chain.
var (
	// ErrReplaced says that a later owner has taken the log over.
	ErrReplaced = errors.New("another process has taken over the job")
	// ErrDataLost says that a store no longer holds what was committed to it.
	ErrDataLost = groups.ErrDataLost
	// ErrIncompatible says that a store holds something which this job cannot go on from.
	ErrIncompatible = states.ErrIncompatible
	// ErrClosed says that the lane has ended in a move. It is also ErrReplaced.
	ErrClosed = fmt.Errorf("%w, and has moved its batch log", ErrReplaced)
)

// Lost is the error for a store that has lost what is described.
func Lost(what string) error { return lost("%s", what) }

func lost(format string, args ...any) error {
	return fmt.Errorf("%w: %s; restore every store of the job from the same moment, or count again from the start: run `trident reset`, empty every store of the job, or give the topology and its states new names",
		ErrDataLost, fmt.Sprintf(format, args...))
}

func incompatible(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrIncompatible, fmt.Errorf(format, args...))
}

// A damage is the error for a record that no version can have written. A newer format is none.
type damage struct{ error }

func (d damage) Unwrap() error { return d.error }

func damaged(key states.Key, data []byte, format string, args ...any) error {
	return damage{incompatible("key %q holds %.60q, %w; restore every store of the job from the same moment, or count again from the start with `trident reset`",
		key, data, fmt.Errorf(format, args...))}
}

func isDamage(err error) bool { return errors.As(err, new(damage)) }

// BadValue is the error for a stored value that its state cannot have written.
func BadValue(state, key string, cause error) error {
	return incompatible("key %.200q: %w", state+":"+key, cause)
}
