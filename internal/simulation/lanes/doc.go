// Package lanes holds only tests. They run copies of a job in groups and alone, on package memgroup and in synctest's
// time, and move it between layouts while calls fail and copies die, pause and are cut off.
//
// A seed fixes the topology, the input and the odds of each fault. It does not fix the order of calls, since members
// and layouts have random names. So a failure prints the end of its trace, and its seed may need several runs.
//
//	go test ./internal/simulation/lanes -v                            # counts the faults by kind
//	go test ./internal/simulation/lanes -run Seeds -seeds 5000        # more seeds
//	go test ./internal/simulation/lanes -run Seeds -seed 17 -count 20 # one seed, with the whole trace if it fails
//	go test ./internal/simulation/lanes -run EachCall -every          # a fault at every call of a move
package lanes
