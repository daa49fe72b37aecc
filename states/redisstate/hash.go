package redisstate

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/gotrident/go-trident/states"
)

// The space of a hash is its key after one of these. Stored data depends on them.
const (
	groupsSpace = "{hash}"
	globalSpace = "{global}"
)

func (s store) HashSpace(key string, grouped bool) (string, error) {
	switch {
	case s.cluster != nil:
		return "", errors.New("a hash lies in one slot of a cluster, and a state needs 16: drop WithHash, and inherit what the hash holds from redisstate.Hash")
	case key == "" || strings.HasPrefix(key, "_trident"):
		return "", fmt.Errorf("%q cannot name a hash: use a key that is not empty and does not start with _trident", key)
	case grouped:
		return groupsSpace + key, nil
	}
	return globalSpace + key, nil
}

// hashOf gives the Redis key of a space, if it is a hash's.
func hashOf(space string) (hash string, ok bool) {
	if !strings.HasPrefix(space, "{") {
		return "", false
	}
	_, hash, ok = strings.Cut(space, "}")
	return hash, ok
}

func inHash(key states.Key) bool { return strings.HasPrefix(key.Space, "{") }

// fieldOf keeps a group that is named like the ungrouped value away from it, with one more backslash.
func fieldOf(key states.Key) string {
	if strings.TrimLeft(key.Name, `\`) == globalKey && strings.HasPrefix(key.Space, groupsSpace) {
		return `\` + key.Name
	}
	return key.Name
}

// nameOf undoes fieldOf, and reports whether the field is in the space.
func nameOf(space, field string) (name string, ok bool) {
	if strings.HasPrefix(space, globalSpace) {
		return field, field == globalKey
	}
	if strings.TrimLeft(field, `\`) == globalKey {
		return strings.CutPrefix(field, `\`)
	}
	return field, true
}

// A hashRead is one HMGET, or the MGET of the keys that are in no hash.
type hashRead struct {
	args []any
	rows []int
}

// getWithHashes reads in a transaction, so that it sees all of a write or none.
func (s store) getWithHashes(ctx context.Context, client *redis.Client, l layout, keys []states.Key) ([][]byte, error) {
	size := 0
	for _, key := range keys {
		size += l.size(key)
	}
	var reads []hashRead
	texts, at := newArena(len(keys), size), map[string]int{}
	for row, key := range keys {
		hash, ok := hashOf(key.Space)
		if _, known := at[hash]; !known {
			if at[hash], reads = len(reads), append(reads, hashRead{args: []any{"mget"}}); ok {
				reads[at[hash]].args = []any{"hmget", hash}
			}
		}
		read := &reads[at[hash]]
		if read.rows = append(read.rows, row); ok {
			read.args = append(read.args, texts.text(fieldOf(key)))
		} else {
			read.args = append(read.args, texts.key(l, key))
		}
	}
	pipe := client.Pipeline()
	pipe.Do(ctx, "multi")
	for _, read := range reads {
		pipe.Do(ctx, read.args...)
	}
	exec := pipe.Do(ctx, "exec")
	if err := s.ask(ctx, pipe); err != nil {
		return nil, err
	}
	replies, _ := exec.Val().([]any)
	if len(replies) != len(reads) {
		return nil, fmt.Errorf("EXEC gave %d replies for %d commands", len(replies), len(reads))
	}
	values, misses := make([][]byte, len(keys)), []any(nil)
	for i, read := range reads {
		if err, failed := replies[i].(error); failed {
			return nil, notHash(read.args[1], err)
		}
		found, _ := replies[i].([]any)
		if len(found) != len(read.rows) {
			return nil, fmt.Errorf("%s gave %d values for %d keys", read.args[0], len(found), len(read.rows))
		}
		for j, row := range read.rows {
			if text, ok := found[j].(string); ok {
				values[row] = []byte(text)
			} else if !inHash(keys[row]) {
				misses = append(misses, read.args[1+j])
			}
		}
	}
	if err := checkTypes(ctx, client.Pipeline(), misses); err != nil {
		return nil, err
	}
	return values, nil
}

func notHash(key any, err error) error {
	if redis.HasErrorPrefix(err, "WRONGTYPE") {
		return fmt.Errorf("key %.200q is no hash: name another, or delete the key", key)
	}
	return err
}

// A hashCheck is a look at a hash that a write uses.
type hashCheck struct {
	// length fails for another type. Redis would run the rest of a transaction whose HSET meets one.
	length *redis.IntCmd
	// ttl is nil unless the write sets a field. HSET keeps the hash's own TTL, where SET clears a string's.
	ttl *redis.DurationCmd
}

// checkHashes queues the checks, and gives them by hash.
func checkHashes(ctx context.Context, pipe redis.Pipeliner, guards []states.Guard, puts []states.Put) (checks map[string]*hashCheck) {
	check := func(key states.Key, sets bool) {
		hash, ok := hashOf(key.Space)
		if !ok {
			return
		}
		if checks == nil {
			checks = map[string]*hashCheck{}
		}
		if checks[hash] == nil {
			checks[hash] = &hashCheck{length: pipe.HLen(ctx, hash)}
		}
		if sets && checks[hash].ttl == nil {
			checks[hash].ttl = pipe.PTTL(ctx, hash)
		}
	}
	for _, guard := range guards {
		check(guard.Key, false)
	}
	for _, put := range puts {
		check(put.Key, put.Value != nil)
	}
	return checks
}

// refusal says why the hash cannot take the write, once the check has been answered.
func (c *hashCheck) refusal(hash string) error {
	switch err := c.length.Err(); {
	case redis.HasErrorPrefix(err, "WRONGTYPE"):
		return notHash(hash, err)
	case c.ttl != nil && c.ttl.Val() > 0:
		return fmt.Errorf("the hash %.200q is set to expire, which would lose all its values at once: PERSIST it, and use WithTTL if they should expire", hash)
	}
	return nil
}

// hashCommands gives for each hash one HSET, one HDEL, and an HPEXPIRE for each TTL. HSET clears a field's TTL.
func hashCommands(texts *arena, puts []states.Put) (all [][]any) {
	type command struct {
		name, hash string
		ttl        time.Duration
	}
	var order []command
	args := map[command][]any{}
	add := func(c command, more ...any) {
		if args[c] == nil {
			order = append(order, c)
		}
		args[c] = append(args[c], more...)
	}
	for _, put := range puts {
		hash, ok := hashOf(put.Key.Space)
		if !ok {
			continue
		}
		field := texts.text(fieldOf(put.Key))
		if put.Value == nil {
			add(command{name: "hdel", hash: hash}, field)
			continue
		}
		add(command{name: "hset", hash: hash}, field, texts.value(put.Value))
		if put.TTL > 0 {
			add(command{"hpexpire", hash, put.TTL}, field)
		}
	}
	for _, c := range order {
		first := []any{c.name, c.hash}
		if c.ttl > 0 {
			first = append(first, millisOf(c.ttl), "fields", len(args[c]))
		}
		all = append(all, append(first, args[c]...))
	}
	return all
}

// scanHash yields a hash's fields and their values, in turn.
func (s store) scanHash(ctx context.Context, pipe redis.Pipeliner, hash string, yield func(pairs []string) bool) error {
	for cursor := uint64(0); ctx.Err() == nil; {
		page := pipe.HScan(ctx, hash, cursor, "", scanCount)
		if err := s.ask(ctx, pipe); err != nil {
			return notHash(hash, err)
		}
		var pairs []string
		if pairs, cursor = page.Val(); !yield(pairs) || cursor == 0 {
			return nil
		}
	}
	return ctx.Err()
}
