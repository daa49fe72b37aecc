// Reach says how many distinct people saw a URL: those who follow anyone who posted it. It computes that on each call,
// as a DRPC query over two static states, and needs no server.
//
//	go run ./examples/reach [URL...]
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"slices"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/trident"
)

const (
	people trident.Field[[]string] = "people"
	person trident.Field[string]   = "person"
	reach  trident.Field[int64]    = "reach"
)

var (
	postersOf = map[string][]string{
		"example.com/otters":  {"ada", "bo", "cleo"},
		"example.com/tides":   {"bo", "dev"},
		"example.com/minutes": {"eli"},
	}
	followersOf = map[string][]string{
		"ada":  {"bo", "cleo", "fay", "gus"},
		"bo":   {"ada", "fay", "hana"},
		"cleo": {"gus", "hana", "ivo"},
		"dev":  {"fay", "jun"},
	}
)

// newTopology takes any static states, so ops.StaticFunc can put a database in the sample's place.
func newTopology(posters, followers ops.Static) *trident.Topology {
	top := trident.NewTopology("reach")
	// lookUp replaces each row with one for each person that the state lists under its key.
	lookUp := func(rows *trident.Stream, state ops.Static, key trident.Field[string]) *trident.Stream {
		return rows.StateQuery(top.NewStaticState(state), ops.MapGet(key, people)).
			Each(ops.FilterNull(people)).
			Map(ops.FlatMap(people, person, func(all []string) []string { return all }))
	}
	posted := lookUp(top.NewDRPCStream("reach"), posters, trident.Args)
	lookUp(posted, followers, person).
		GroupBy(person).Aggregate(ops.Count("times")).
		Aggregate(ops.Count(reach))
	return top
}

func main() {
	if err := run(context.Background(), os.Stdout, os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, urls []string) error {
	job, err := newTopology(ops.StaticMap("posters", postersOf), ops.StaticMap("followers", followersOf)).Build()
	if err != nil {
		return err
	}
	if len(urls) == 0 {
		urls = slices.Sorted(maps.Keys(postersOf))
	}
	for _, url := range urls {
		reply, err := job.Execute(ctx, "reach", url)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintln(out, url, reply); err != nil {
			return err
		}
	}
	return nil
}
