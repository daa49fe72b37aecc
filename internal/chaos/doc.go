// Package chaos has only tests. They break real servers and worker processes under a running job, and compare its
// counts with a tally of their own. docs/testing.md describes the faults and the checks.
package chaos
