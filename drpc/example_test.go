package drpc_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/gotrident/go-trident/drpc"
)

func Example() {
	ln, err := drpc.Listen(context.Background(), "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	server := drpc.Server{Handler: drpc.HandlerFunc(func(_ context.Context, function, args string) (string, error) {
		if function != "length" {
			return "", fmt.Errorf("%w %q; try length", drpc.ErrUnknownFunction, function)
		}
		return fmt.Sprintf("[[%d]]", len(strings.Fields(args))), nil
	})}
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- server.Serve(ctx, ln) }()

	client := drpc.NewClient(ln.Addr().String())
	fmt.Println(client.Execute(ctx, "length", "cat the dog"))

	_, err = client.Execute(ctx, "width", "cat the dog")
	if failure, ok := errors.AsType[*drpc.Error](err); ok {
		fmt.Println(failure.Type, failure.Message)
	}

	stop()
	fmt.Println(client.Close(), <-stopped)
	// Output:
	// [[3]] <nil>
	// FAILED_REQUEST unknown DRPC function "width"; try length
	// <nil> <nil>
}

// The handler stands in for a client or a job.
func ExampleQuery() {
	words := drpc.HandlerFunc(func(context.Context, string, string) (string, error) {
		return `[["cat",2],["emu",null]]`, nil
	})
	type row struct {
		Word  string
		Count *int64
	}
	rows, err := drpc.Query[row](context.Background(), words, "words", "cat emu")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(rows[0].Word, *rows[0].Count)
	fmt.Println(rows[1].Word, rows[1].Count)
	// Output:
	// cat 2
	// emu <nil>
}
