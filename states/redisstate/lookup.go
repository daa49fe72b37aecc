package redisstate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/tuple"
)

// Lookup is a static state of the Redis strings "prefix:key", which another program writes as JSON. It is an
// [ops.StaticFunc], and takes the clients that [Store] does.
//
// A key of one field is written as it is, and one of several as a state's is. An empty prefix has no colon after it.
// A key that is absent or holds a JSON null is a miss. One that holds anything else but a V is an error.
func Lookup[K comparable, V any](client redis.UniversalClient, prefix string, options ...ops.CacheOption) ops.Static {
	return lookup[K, V]{store: Store(client).(store), prefix: prefix}.static(options)
}

// LookupText is [Lookup] for values that are read as they stand, and not as JSON. V must be a string, a byte slice, a
// number, a boolean, or a type that marshals as text.
func LookupText[K comparable, V any](client redis.UniversalClient, prefix string, options ...ops.CacheOption) ops.Static {
	return lookup[K, V]{store: Store(client).(store), prefix: prefix, plain: true}.static(options)
}

type lookup[K comparable, V any] struct {
	store  store
	prefix string
	plain  bool
	key    tuple.Binding[K]
}

func (l lookup[K, V]) static(options []ops.CacheOption) ops.Static {
	if l.prefix != "" {
		l.prefix += ":"
	}
	l.key, _ = tuple.BindKey[K]() // StaticFunc reports a mistake in it.
	static := ops.StaticFunc("redis "+l.prefix+"*", l.load, options...)
	static.Err = errors.Join(static.Err, l.store.Info().Err)
	if l.plain && !tuple.CanKey(static.Value) {
		static.Err = errors.Join(static.Err, fmt.Errorf("a %v has no plain text: store it as JSON, and use redisstate.Lookup", static.Value))
	}
	return static
}

func (l lookup[K, V]) load(ctx context.Context, keys []K) (map[K]V, error) {
	names, err := l.names(keys)
	if err != nil {
		return nil, err
	}
	texts, err := l.store.getForeign(ctx, names)
	if err != nil {
		return nil, err
	}
	values, parsed := make(map[K]V, len(texts)), tuple.NewColumn(reflect.TypeFor[V]())
	for i, name := range names {
		text, ok := texts[name]
		if !ok || !l.plain && strings.TrimSpace(text) == "null" {
			continue
		}
		if values[keys[i]], err = l.decode(text, parsed); err != nil {
			return nil, fmt.Errorf("the value %.60q of the Redis key %.200q is no %v: %w", text, name, parsed.Type(), err)
		}
	}
	return values, nil
}

func (l lookup[K, V]) names(keys []K) (names []string, err error) {
	columns, name := l.key.Schema().Columns(), []byte(l.prefix)
	l.key.Store(columns, keys)
	for row := range keys {
		if name = name[:len(l.prefix)]; len(columns) == 1 {
			name, err = columns[0].AppendValue(name, row)
		} else {
			name, err = tuple.AppendKey(name, columns, row)
		}
		if err != nil {
			return nil, err
		}
		names = append(names, string(name))
	}
	return names, nil
}

func (l lookup[K, V]) decode(text string, scratch *tuple.Column) (value V, err error) {
	if l.plain {
		scratch.Reset()
		if err = scratch.AppendParsed(text); err != nil {
			return value, fmt.Errorf("%.200w", err) // It may quote a value of any size.
		}
		return tuple.Values[V](scratch)[0], nil
	}
	if err = json.Unmarshal([]byte(text), &value); errors.As(err, new(*json.SyntaxError)) {
		err = fmt.Errorf("%w (for values that are not JSON, use redisstate.LookupText)", err)
	}
	return value, err
}
