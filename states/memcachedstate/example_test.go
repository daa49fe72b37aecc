package memcachedstate_test

import (
	"fmt"
	"strings"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/states/memcachedstate"
	"github.com/gotrident/go-trident/trident"
)

// The plan says what a state in Memcached promises.
func ExampleOpaque() {
	client := memcachedstate.NewClient(memcachedstate.Config{Addrs: []string{"localhost:11211"}})
	defer client.Close()

	const word trident.Field[string] = "word"
	top := trident.NewTopology("words")
	top.NewStream("words", spouts.Files(word, "words.txt")).
		GroupBy(word).
		PersistAggregate(memcachedstate.Opaque(client, "counts"), ops.Count("count"))
	job, err := top.Build()
	if err != nil {
		fmt.Println(err)
		return
	}
	_, promise, _ := strings.Cut(job.Explain(), "state counts, ")
	fmt.Print(promise)
	// Output: opaque in memcached: exactly once, unless a write lands late
}
