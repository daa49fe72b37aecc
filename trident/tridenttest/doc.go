// Package tridenttest tests a topology on the real engine, with no server and no sleep.
//
// A test starts the topology on feeds and memory states, sends batches, moves the clock and fails batches. Each of those
// calls returns once the job has nothing left to do, so the next line can assert on a state, a DRPC function or a
// stream's rows. An error of the job fails the test. docs/tridenttest.md has examples.
package tridenttest
