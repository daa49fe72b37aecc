package statetest

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/gotrident/go-trident/states"
)

// oddNames are distinct, but many would meet under trimming, folding, truncation or careless escaping.
func oddNames() []string {
	names := []string{
		"", " ", "  ", "a", "A", "a ", " a", "a b", "a_b", "a+b", "a%20b", "a%2520b", "%", "#", "~", "a\tb", "a\nb", "a\r\nb",
		"\x00", "a\x00", "a\x00b", "\x7f", "\xff", "\xfe", "\xc3", "\ufffd", "\u00e9", "e\u0301", "\u00a0", "日本語",
		"{", "}", "{}", "{a}", "{b}", "}{", "{0}:a", ":", "::", "a:", ":a", "a:b",
		"*", "?", "[a]", "[", `\`, `\*`, `"`, "'", "/", "..", "$GLOBAL$", "0", "00",
	}
	for _, size := range []int{200, 228, 229, 230, 249, 250, 251, 5000} {
		names = append(names, strings.Repeat("x", size-1)+"1", strings.Repeat("x", size-1)+"2", strings.Repeat(" ", size))
	}
	return names
}

func checkNames(s subject) error {
	var puts []states.Put
	for i, name := range oddNames() {
		puts = append(puts, s.put(name, strconv.Itoa(i)))
	}
	if err := s.set(puts...); err != nil {
		return err
	}
	for _, put := range puts {
		deleted := states.Put{Key: put.Key}
		err := s.store.Write(s.ctx, s.shard, []states.Guard{{Key: put.Key, Value: put.Value}}, []states.Put{deleted})
		if err = cmp.Or(err, s.expect(deleted)); err != nil {
			return fmt.Errorf("in a guarded delete of %.80q: %w", put.Key, err)
		}
	}
	return nil
}

// oddSpaces are what follows the subject's own space in the names of its neighbours.
func oddSpaces() []string {
	return []string{"", "a", "A", "b", "*", "?", "[a]", `\`, `\a`, " ", "%20", "é", strings.Repeat("s", 300)}
}

func checkSpaces(s subject) error {
	var puts []states.Put
	for _, suffix := range oddSpaces() {
		for _, name := range []string{"", "a", "aa"} {
			puts = append(puts, states.Put{Key: states.Key{Space: s.space + suffix, Name: name}, Value: []byte(strconv.Itoa(len(puts)))})
		}
	}
	return s.set(puts...)
}

func checkShards(s subject) error {
	for s.shard = range s.store.Info().Shards {
		if err := cmp.Or(s.expect(states.Put{Key: s.key("a")}), s.set(s.put("a", strconv.Itoa(s.shard)))); err != nil {
			return err
		}
	}
	for s.shard = range s.store.Info().Shards {
		if err := s.expect(s.put("a", strconv.Itoa(s.shard))); err != nil {
			return err
		}
	}
	return nil
}
