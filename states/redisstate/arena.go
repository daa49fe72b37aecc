package redisstate

import (
	"slices"
	"sync"

	"github.com/gotrident/go-trident/internal/keytable"
	"github.com/gotrident/go-trident/states"
)

// An arena makes the arguments of commands with no allocation for each. A string or a slice in an interface costs
// one, and a pointer to a string does not.
type arena struct {
	bytes []byte
	texts []string
	// args is room for the arguments of the longest command.
	args []any
}

var arenas = sync.Pool{New: func() any { return new(arena) }}

func newArena(arguments, size int) *arena {
	a := arenas.Get().(*arena)
	a.bytes, a.texts, a.args = slices.Grow(a.bytes[:0], size), slices.Grow(a.texts[:0], arguments), slices.Grow(a.args[:0], 1+arguments)
	return a
}

// recycle lets a later call overwrite the arguments, so their commands must have been answered. Without it a busy job's
// garbage would keep its heap at twice what is live.
func (a *arena) recycle() { arenas.Put(a) }

func (a *arena) key(l layout, key states.Key) *string {
	start := len(a.bytes)
	a.bytes = append(append(append(a.bytes, key.Space...), l...), key.Name...)
	return a.text(keytable.View(a.bytes[start:]))
}

func (a *arena) value(value []byte) *string {
	start := len(a.bytes)
	a.bytes = append(a.bytes, value...)
	return a.text(keytable.View(a.bytes[start:]))
}

func (a *arena) text(text string) *string {
	a.texts = append(a.texts, text)
	return &a.texts[len(a.texts)-1]
}
