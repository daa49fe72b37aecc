package main

import (
	"bufio"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// confirm says what will change, and fails unless the reply is one of those that agree. Both go to standard error, so
// that standard output has only the result.
func (c *call) confirm(plan table, question string, agree ...string) error {
	if err := plan.print(c.err); err != nil || c.yes {
		return err
	}
	fmt.Fprint(c.err, question, " ")
	lines := bufio.NewScanner(c.in)
	switch {
	case !lines.Scan():
		fmt.Fprintln(c.err)
		return errors.New("there was no reply, so nothing was changed: a script gives --yes")
	case !slices.ContainsFunc(agree, func(reply string) bool { return strings.TrimSpace(reply) == strings.TrimSpace(lines.Text()) }):
		return errors.New("nothing was changed")
	}
	return nil
}
