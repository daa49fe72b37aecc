// Wordcount counts the words of some files, or of a built-in sample, in memory. It prints the plan, the most frequent
// words, and the DRPC reply to a query.
//
//	go run ./examples/wordcount [-query WORDS] [FILE...]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"

	"golang.org/x/text/unicode/norm"

	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/states"
	"github.com/gotrident/go-trident/trident"
)

const (
	line  trident.Field[string] = "line"
	word  trident.Field[string] = "word"
	count trident.Field[int64]  = "count"
)

func main() {
	query := flag.String("query", "cat the dog", "the `WORDS` whose counts the last line adds up")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: wordcount [-query WORDS] [FILE...]\nA FILE of - is standard input. With none, it counts a sample.")
		flag.PrintDefaults()
	}
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := run(ctx, os.Stdout, *query, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "wordcount:", err)
		os.Exit(1) //nolint:gocritic // The process ends, so the signal needs no release.
	}
}

func run(ctx context.Context, out io.Writer, query string, files []string) error {
	spout, closeInput, err := input(files)
	if err != nil {
		return err
	}
	defer closeInput()
	state := new(states.Memory).Opaque("counts")

	top := trident.NewTopology("wordcount")
	counts := top.NewStream("lines", spout).
		Each(composed(line)).
		Each(ops.Split(line, word)).
		GroupBy(word).
		PersistAggregate(state, ops.Count(count))
	top.NewDRPCStream("words").
		Each(composed(trident.Args)).
		Each(ops.Split(trident.Args, word)).
		StateQuery(counts, ops.MapGet(word, count)).
		Each(ops.FilterNull(count)).
		Aggregate(ops.Sum(count, "sum"))

	progress := newProgress(os.Stderr)
	// Neither a file nor memory gets better by waiting, so there are no retries to log.
	job, err := top.Build(trident.WithHooks(trident.Hooks{Committed: progress.add}), trident.WithRetries(0), trident.WithLogger(nil))
	if err != nil {
		return err
	}
	fmt.Fprintln(out, job.Explain())
	err = job.Run(ctx)
	progress.end()
	if err != nil {
		return err
	}
	if ctx.Err() != nil {
		return errors.New("interrupted before the end of the input")
	}

	if err := printTop(ctx, out, state); err != nil {
		return err
	}
	reply, err := job.Execute(ctx, "words", query)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "\nDRPC words(%q):\n%s\n", query, reply)
	return err
}

// composed makes one word of "café", whether its accent is part of the letter or follows it.
func composed(text trident.Field[string]) ops.Function {
	f := ops.Map(text, text, norm.NFC.String)
	f.Name, f.Borrows = "NFC", true // It keeps no line, so none need be copied.
	return f
}
