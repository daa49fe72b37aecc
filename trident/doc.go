// Package trident builds and runs streaming aggregations that stay exact through crashes.
//
// A [Topology] is built by fluent calls: a stream starts at a spout, goes through the operators of package ops, and
// ends in a state. [Topology.Run] processes it in batches, each of which takes effect once. DRPC streams and a
// [Reader] give the committed values while they grow.
//
// The fluent calls never fail or panic. [Topology.Build] and Run report every mistake at once, each with its line.
package trident
