package main

import (
	"context"
	"regexp"
	"testing"

	"github.com/gotrident/go-trident/drpc"
	"github.com/gotrident/go-trident/internal/expect"
	"github.com/gotrident/go-trident/ops"
	"github.com/gotrident/go-trident/spouts"
	"github.com/gotrident/go-trident/trident"
)

func TestQueryOfAJob(t *testing.T) {
	w := fakeWorld(t)
	top, counts := w.wordcount(spouts.Fixed(word, []string{"the", "cow", "the"}))
	top.NewDRPCStream("words").Each(ops.Split(trident.Args, word)).StateQuery(counts, ops.MapGet(word, count)).Project(word, count)
	w.start(top, trident.WithDRPC(w.env["TRIDENT_DRPC"]))
	w.awaitCounts("cow=1 the=2")

	got := w.run("query", "words", "the", "moon")
	expect.Equal(t, "the rows", "\"the\"   2\n\"moon\"  null\n", got.out)
	contains(t, got.err, "As of txid 1, ")
	expect.Equal(t, "the JSON", `{"result":[["-x",null]],"commits":[{"txid":1,"age_ms":0}]}`+"\n",
		regexp.MustCompile(`\d+}`).ReplaceAllString(w.ok("query", "--json", "words", "--", "-x"), "0}"))
	w.fails(1, `"other"`, "query", "other")
}

func TestQueryOfAnyServerOverTLS(t *testing.T) {
	w := fakeWorld(t)
	secure, _, ca := certify(t)
	server := &drpc.Server{TLS: secure, Handler: drpc.HandlerFunc(func(_ context.Context, function, args string) (string, error) {
		if function == "fail" {
			return "", &drpc.Error{Type: drpc.FailedRequest, Message: args}
		}
		return args, nil
	})}
	ln, err := drpc.Listen(t.Context(), w.env["TRIDENT_DRPC"])
	must(t, err)
	ended := make(chan error)
	go func() { ended <- server.Serve(t.Context(), ln) }()
	t.Cleanup(func() { must(t, <-ended) })

	const text, escaped = "\x1b[2J\u009b\n", `\u001b[2J\u009b\u000a`
	expect.Equal(t, "the text", escaped+"\n", w.ok("query", "echo", text, "--ca", ca))
	expect.Equal(t, "the JSON", `{"result":"\u001b[2J\u009b\n","commits":[]}`+"\n", w.ok("query", "echo", text, "--ca", ca, "--json"))
	w.fails(1, escaped, "query", "fail", text, "--ca", ca)
	w.fails(1, "certificate", "query", "echo", "--tls")
}
