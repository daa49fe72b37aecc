package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gotrident/go-trident/internal/ledger"
)

type entry struct {
	keyJSON
	Value json.RawMessage `json:"value"`
}

// withState calls f with the state of that name.
func (c *call) withState(ctx context.Context, name string, f func(*servers, *ledger.Stored) error) error {
	s, err := c.connectRedis(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	state, err := s.State(ctx, name)
	if err != nil {
		return s.locate(err)
	}
	return f(s, state)
}

func (c *call) get(ctx context.Context, args []string) error {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	return c.withState(ctx, args[0], func(_ *servers, state *ledger.Stored) error {
		keys, err := parseKeys(state, args[1:])
		if err != nil {
			return err
		}
		entries, err := read(ctx, state, keys)
		if err != nil {
			return err
		}
		return c.printEntries(state, entries, true)
	})
}

// read gives an entry for each key, all of one commit in each lane.
func read(ctx context.Context, state *ledger.Stored, keys []string) ([]entry, error) {
	values, err := state.Get(ctx, keys)
	if err != nil {
		return nil, err
	}
	entries := make([]entry, len(keys))
	for i, value := range values {
		if value != nil && !json.Valid(value) {
			return nil, ledger.BadValue(state.Name, keys[i], fmt.Errorf("its value %.60q is no JSON", value))
		}
		entries[i] = entry{newKeyJSON(keys[i]), value}
	}
	return entries, nil
}

// scan prints a page at a time. It goes on past a damaged key, since finding those is one of its uses.
func (c *call) scan(ctx context.Context, args []string) error {
	return c.withState(ctx, args[0], func(_ *servers, state *ledger.Stored) error {
		var page []entry
		found, damaged, first := uint(0), 0, true
		flush := func() error {
			slices.SortFunc(page, func(a, b entry) int { return strings.Compare(a.Key, b.Key) })
			err := c.printEntries(state, page, first)
			page, first = page[:0], false
			return err
		}
		seen := map[string]bool{} // Redis may list a key twice.
		for listed, err := range state.Keys(ctx) {
			if err != nil {
				return err
			}
			keys := slices.DeleteFunc(listed.Names, func(key string) bool {
				skip := seen[key] || !strings.HasPrefix(key, c.prefix)
				if !skip {
					seen[key] = true
				}
				return skip
			})
			entries, err := readSound(ctx, state, keys, func(err error) { damaged++; c.warn(err) })
			if err != nil {
				return err
			}
			for _, e := range entries {
				if e.Value != nil && (c.limit == 0 || found < c.limit) {
					page, found = append(page, e), found+1
				}
			}
			if c.limit > 0 && found == c.limit {
				break
			}
			if len(page) >= ledger.MaxKeys {
				if err := flush(); err != nil {
					return err
				}
			}
		}
		if err := flush(); err != nil || damaged == 0 {
			return err
		}
		return fmt.Errorf("%s could not be read: trident state set or delete mends one", counted(damaged, "key"))
	})
}

// readSound leaves out the keys that are damaged, which it finds by halving.
func readSound(ctx context.Context, state *ledger.Stored, keys []string, damaged func(error)) ([]entry, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	entries, err := read(ctx, state, keys)
	switch {
	case !errors.Is(err, ledger.ErrIncompatible):
		return entries, err
	case len(keys) == 1:
		damaged(err)
		return nil, nil
	}
	if entries, err = readSound(ctx, state, keys[:len(keys)/2], damaged); err != nil {
		return nil, err
	}
	more, err := readSound(ctx, state, keys[len(keys)/2:], damaged)
	return append(entries, more...), err
}

func (c *call) printEntries(state *ledger.Stored, entries []entry, heading bool) error {
	if c.json {
		var lines strings.Builder
		for _, e := range entries {
			if err := printJSON(&lines, e); err != nil {
				return err
			}
		}
		_, err := fmt.Fprint(c.out, lines.String())
		return err
	}
	var t table
	if heading {
		t.add(keyHeading(state), "VALUE")
	}
	for _, e := range entries {
		t.add(shown(e.Key), shownValue(e.Value))
	}
	return t.print(c.out)
}
