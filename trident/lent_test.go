package trident_test

import (
	"strings"
	"testing"
	"unsafe"

	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

func TestWordsThatAFunctionKeepsAreCopiedAsOneLine(t *testing.T) {
	for name, keeper := range map[string]func(*trident.Stream, func(string)){
		"a function": func(words *trident.Stream, keep func(string)) { words.Each(ops.Peek(word, keep)) },
		"a combiner, after a step that borrows": func(words *trident.Stream, keep func(string)) {
			one := func(w string) int64 { keep(w); return 1 }
			words.Each(ops.FilterNull(word)).GroupBy(word).
				PersistAggregate(new(states.Memory).Opaque("counts"), ops.Combine(word, count, one, func(a, b int64) int64 { return a + b }))
		},
	} {
		t.Run(name, func(t *testing.T) {
			spout := steeredLines(spouts.Opaque, []string{"one   two"})
			spout.borrows, spout.lend = true, func(lines []string) ([]string, []byte) {
				buffer := []byte(strings.Join(lines, ""))
				return []string{unsafe.String(&buffer[0], len(buffer))}, buffer
			}
			var kept []string
			top := trident.NewTopology("t")
			keeper(top.NewStream("lines", spout).Each(ops.Split(line, word)), func(w string) { kept = append(kept, w) })
			run(t, top, trident.WithParallelism(1))
			if expect.Equal(t, "the words", []string{"one", "two"}, kept); !t.Failed() {
				start := func(w string) uintptr { return uintptr(unsafe.Pointer(unsafe.StringData(w))) }
				expect.Equal(t, "the bytes from one to the other", 6, start(kept[1])-start(kept[0]))
			}
		})
	}
}
