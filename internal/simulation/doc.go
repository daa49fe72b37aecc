// Package simulation holds only tests. They run the real engine, through its public API, against stores and a spout
// whose every call waits for a seeded scheduler, which fails, delays, repeats and rolls back what it likes.
//
// Every seed keeps sums. Two in five add a few of: windows, dedupe, row numbers, a second stream, a join, a reducer, new
// values, dead letters and published rows. Their input is never late, so one model says what every key must hold at
// every commit, wherever the batches end.
//
//	go test ./internal/simulation -v                     # counts the faults by kind
//	go test ./internal/simulation -seeds 100000          # more seeds
//	go test ./internal/simulation -run Seeds -seed 17 -v # one seed, with its trace
//	go test ./internal/simulation -tags integration -run Mutants -v
//
// The last takes one rule of the engine out at a time, and requires that the simulation finds the damage.
package simulation
