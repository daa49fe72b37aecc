package statetest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strconv"

	"github.com/gotrident/go-trident/states"
)

func checkInfo(s subject) error {
	switch info := s.store.Info(); {
	case info.Err != nil:
		return fmt.Errorf("the store refuses its settings: %w", info.Err)
	case info.Name == "" || info.Shards < 1:
		return fmt.Errorf("the store declares %+v, want a name and at least one shard", info)
	case !reflect.ValueOf(s.store).Comparable():
		return fmt.Errorf("a %T cannot be compared with ==", s.store)
	}
	return nil
}

func checkValues(s subject) error {
	every := make([]byte, 256)
	for i := range every {
		every[i] = byte(i)
	}
	a, missing := s.put("a", "2"), states.Put{Key: s.key("missing")}
	return cmp.Or(
		during("with no keys", s.expect()),
		during("before any write", s.expect(missing)),
		s.set(s.put("a", "a first value"), s.put("bytes", string(every)), s.put("blank", " "), s.put("zero", "\x00"),
			s.put("lines", "\r\nEND\r\n"), s.put("null", "null")),
		during("after a second write", s.set(a)),
		during("with keys asked for twice", s.expect(missing, a, s.put("blank", " "), a, missing)),
	)
}

func checkDelete(s subject) error {
	return cmp.Or(
		s.set(s.put("a", "1"), s.put("b", "2"), s.put("c", "3")),
		during("after a delete", s.set(states.Put{Key: s.key("a")}, s.put("b", "4"), states.Put{Key: s.key("missing")})),
		during("beside a deleted key", s.expect(s.put("c", "3"))),
		during("after a write to a deleted key", s.set(s.put("a", "5"))),
	)
}

func checkLargeWrites(s subject) error {
	random := rand.NewChaCha8([32]byte{})
	noise := func(size int) string {
		value := make([]byte, size)
		_, _ = random.Read(value) // It never fails.
		return string(value)
	}
	puts := []states.Put{s.put("segment", noise(200<<10))}
	for i := range 5000 {
		puts = append(puts, s.put(strconv.Itoa(i), noise(1+i%200)))
	}
	return cmp.Or(s.set(puts...), s.set(s.put("large", noise(900<<10))))
}

func checkBuffers(s subject) error {
	guards, puts := s.holds(), []states.Put{s.put("b", "first"), s.put("a", "other")}
	if err := s.store.Write(s.ctx, s.shard, guards, puts); err != nil {
		return err
	}
	if !reflect.DeepEqual(guards, s.holds()) || !reflect.DeepEqual(puts, []states.Put{s.put("b", "first"), s.put("a", "other")}) {
		return errors.New("a Write changed its arguments")
	}
	copy(puts[0].Value, "XXXXX")
	if err := s.expect(s.put("b", "first")); err != nil {
		return during("after the caller reused its buffer", err)
	}
	held, err := s.get(s.key("b"))
	if err = cmp.Or(err, s.set(s.put("b", "later"))); err != nil {
		return err
	}
	if !bytes.Equal(held[0], []byte("first")) {
		return fmt.Errorf("a value that Get had returned changed to %s under later calls", show(held[0]))
	}
	return nil
}

func checkCancel(s subject) error {
	if err := s.set(s.put("a", "1")); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(s.ctx)
	cancel()
	results := map[string]error{"Write": s.store.Write(ctx, s.shard, s.holds(), []states.Put{s.put("a", "2")})}
	_, results["Get"] = s.store.Get(ctx, s.shard, []states.Key{s.key("a")})
	if scanner, ok := s.store.(states.Scanner); ok {
		results["Scan"] = nil
		for _, err := range scanner.Scan(ctx, s.shard, s.space) {
			results["Scan"] = err
		}
	}
	for call, err := range results {
		if !errors.Is(err, context.Canceled) {
			return fmt.Errorf("a %s with a cancelled context returned %s, want context.Canceled", call, fmt.Sprint(err))
		}
	}
	return during("after a Write whose context was cancelled beforehand", s.expect(s.put("a", "1")))
}
