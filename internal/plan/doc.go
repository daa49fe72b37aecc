// Package plan turns a topology's logical graph into stages. It checks the graph, rewrites it by five rules, and
// derives each state's guarantee. It does no I/O and starts no goroutine.
//
// Package trident builds the graph.
package plan
