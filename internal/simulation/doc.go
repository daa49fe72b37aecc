// Package simulation holds only tests. They run the real engine, through its public API, against stores and a spout
// whose every call waits for a seeded scheduler, which fails, delays, repeats and rolls back what it likes.
//
//	go test ./internal/simulation -v                     # counts the faults by kind
//	go test ./internal/simulation -seeds 100000          # more seeds
//	go test ./internal/simulation -run Seeds -seed 17 -v # one seed, with its trace
//	go test ./internal/simulation -tags integration -run Mutants -v
//
// The last takes one rule of the protocol out at a time, and requires that the simulation finds a wrong number.
package simulation
