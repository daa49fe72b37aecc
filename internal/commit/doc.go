// Package commit decides which batch may start, commit or be done again. It is a state machine with events in and
// actions out, and has no I/O, clock or goroutine. Package exec carries out its actions.
package commit
