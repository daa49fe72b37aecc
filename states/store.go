package states

import (
	"context"
	"errors"
	"iter"
	"time"
)

var (
	// ErrUnavailable marks an error that waiting may cure, such as a server that is down. A job retries it for as long
	// as it runs. Any other error of a store is retried a few times, and then ends the job.
	ErrUnavailable = errors.New("store unavailable")
	// ErrConflict is what [Store.Write] returns when a guard does not hold.
	ErrConflict = errors.New("a guarded key has changed")
	// ErrIncompatible marks an error about stored data that cannot be used, such as a newer format. No retry cures it.
	ErrIncompatible = errors.New("the stored data does not fit the job")
)

// A Store holds bytes under keys. It knows nothing of txids or batches. Its methods are safe for concurrent use.
//
// Stores are compared with ==, and equal ones are the same store: use a pointer, or a small comparable struct.
type Store interface {
	// Info describes the store. It does no I/O.
	Info() StoreInfo
	// Get returns each key's value, or nil for a key that is absent. It reads the latest write, never a replica's
	// copy, and in an atomic store it sees all of a write or none. The caller does not change the values.
	Get(ctx context.Context, shard int, keys []Key) ([][]byte, error)
	// Write applies the puts if every guard holds, and otherwise returns ErrConflict. After any other error the
	// outcome is unknown. A write must never be sent again without its guards. There is at least one guard, and no
	// key is put twice. The store copies what it keeps.
	//
	// A store that is not atomic checks the guards first, and makes the put on a guarded key conditional on its
	// guard. It applies the puts in order as far as guarded keys go: those listed before a guarded key are in place
	// before it changes, and those listed after it only once it has.
	Write(ctx context.Context, shard int, guards []Guard, puts []Put) error
}

// A Scanner is a [Store] that can list its keys.
type Scanner interface {
	// Scan yields the names in one space of a shard, in pages. A name that is there throughout comes at least once.
	Scan(ctx context.Context, shard int, space string) iter.Seq2[[]string, error]
}

// StoreInfo declares what a store can do. The planner derives each state's guarantee from it.
type StoreInfo struct {
	// Name is the sort of store, such as "redis". It shows in plans and errors.
	Name string
	// Shards is the number of parts that are written independently, at least 1. It never changes for the same data.
	Shards int
	// Atomic says that a write checks its guards and applies its puts in one step, which lets a job fence the owner
	// that it replaces.
	Atomic bool
	// Durable says that the data outlives the process.
	Durable bool
	// GlobalKey is the name under which an ungrouped value is kept. Empty means "$GLOBAL$".
	GlobalKey string
	// Err is a mistake in the store's settings. Building the plan reports it.
	Err error
}

// A Key names a value within a shard.
type Key struct {
	// Space is a state's name, or the name reserved for the job's own records, and then has no colon or brace. Or it
	// is what a [HashStore] gave.
	Space string
	// Name may be any bytes, or none.
	Name string
}

// String is the key as Redis shows it.
func (k Key) String() string { return k.Space + ":" + k.Name }

// A Guard requires a key to hold exactly a value, or to be absent if the value is nil.
type Guard struct {
	Key   Key
	Value []byte
}

// A Put sets a key to a value, which is never empty, or deletes it if the value is nil.
type Put struct {
	Key   Key
	Value []byte
	// TTL, if positive, is how long the key lives. A store may round it up. Zero clears an earlier TTL.
	TTL time.Duration
}
