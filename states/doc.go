// Package states describes where and how a topology keeps its aggregates.
//
// A [Map] is a named set of keys and values in a [Store], of one [Kind]: non-transactional, transactional or opaque.
// The kinds, and the commit protocol above them, are written once over the store contract, so a store only has to
// read keys and write them under a guard. [Memory] is the store that needs no server.
package states
