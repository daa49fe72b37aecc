// Trident is the operator's command. It calls a job's DRPC functions, and shows, corrects and resets a job from its
// stores alone, whether that runs or not. docs/command.md is the manual.
//
//	trident query FUNCTION [ARGS...]
//	trident status [JOB...]
//	trident state get STATE [KEY...]
//	trident state scan STATE
//	trident state set STATE [KEY] VALUE
//	trident state delete STATE [KEY]
//	trident reset JOB
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9/logging"
)

// Signals keep their default, since every change is safe to kill.
func main() {
	logging.Disable() // The errors that matter are returned.
	os.Exit(run(context.Background(), os.Args[1:], console{os.Stdin, os.Stdout, os.Stderr, os.Getenv}))
}

// A console is all that a run has of its process.
type console struct {
	in       io.Reader
	out, err io.Writer
	getenv   func(string) string
}

// A call is one run of one command.
type call struct {
	console
	options
}

type command struct {
	name, args, does string
	least, most      int // arguments
	flags            flagGroup
	run              func(*call, context.Context, []string) error
}

var commands = []command{
	{"query", "FUNCTION [ARGS...]", "Call a DRPC function", 1, math.MaxInt, forQuery | forTimeout, (*call).query},
	{"status", "[JOB...]", "Show owners, txids, positions and lag", 0, math.MaxInt, forRedis | forKafka | forTimeout, (*call).status},
	{"state get", "STATE [KEY...]", "Show the committed values of some keys", 1, math.MaxInt, forRedis | forTimeout, (*call).get},
	{"state scan", "STATE", "Show all committed values", 1, 1, forRedis | forScan, (*call).scan},
	{"state set", "STATE [KEY] VALUE", "Give a key a value, which is JSON", 2, 3, forRedis | forChange | forTimeout, (*call).set},
	{"state delete", "STATE [KEY]", "Delete a key", 1, 2, forRedis | forChange | forTimeout, (*call).delete},
	{"reset", "JOB", "Delete all that a job has stored", 1, 1, forRedis | forKafka | forChange | forReset, (*call).reset},
}

// A usageError is a mistake on the command line.
type usageError struct{ error }

func misuse(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// run returns the exit status.
func run(ctx context.Context, args []string, con console) int {
	err := dispatch(ctx, args, con)
	if err == nil {
		return 0
	}
	con.warn(err)
	if _, ok := errors.AsType[usageError](err); ok {
		return 2
	}
	return 1
}

func (c console) warn(err error) {
	fmt.Fprintln(c.err, "trident:", harmless(inFlags.Replace(err.Error())))
}

func dispatch(ctx context.Context, args []string, con console) error {
	if len(args) > 1 && args[0] == "help" {
		args = append(slices.Clone(args[1:]), "--help")
	}
	for _, cmd := range commands {
		if words := strings.Fields(cmd.name); len(args) >= len(words) && slices.Equal(args[:len(words)], words) {
			return cmd.call(ctx, args[len(words):], con)
		}
	}
	if len(args) > 0 && slices.Contains([]string{"help", "-h", "-help", "--help"}, args[len(args)-1]) {
		return listCommands(con.out)
	}
	if err := listCommands(con.err); err != nil {
		return err
	}
	if len(args) == 0 {
		return misuse("name a command")
	}
	name := args[:1]
	if args[0] == "state" {
		name = args[:min(2, len(args))]
	}
	return misuse("%q is no command: name one of those above, ahead of any flags", strings.Join(name, " "))
}

func listCommands(w io.Writer) error {
	var t table
	for _, cmd := range commands {
		t.add("trident "+cmd.name+" "+cmd.args, cmd.does)
	}
	t.add("trident help COMMAND", "List its flags")
	return t.print(w)
}

func (cmd command) call(ctx context.Context, args []string, con console) error {
	c := &call{console: con}
	flags := c.declare(cmd.flags)
	args, err := parse(flags, args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprintf(con.out, "trident %s %s\n%s.\n\n", cmd.name, cmd.args, cmd.does)
		return listFlags(con.out, flags)
	case err != nil:
		return misuse("%w: see trident help %s", err, cmd.name)
	case len(args) < cmd.least || len(args) > cmd.most:
		return misuse("%s takes %s, and was given %s", cmd.name, cmd.args, counted(len(args), "argument"))
	case cmd.flags&forTimeout != 0 && c.timeout <= 0:
		return misuse("--timeout is %v, and must be above 0", c.timeout)
	}
	err = cmd.run(c, ctx, args)
	if cmd.flags&forTimeout != 0 && errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w (--timeout is %v)", err, c.timeout)
	}
	return err
}
