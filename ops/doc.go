// Package ops holds the operators of a topology: functions and filters for Each, combiners for Aggregate and
// PersistAggregate, and queries for StateQuery.
//
// Most programs make theirs from plain Go functions, with [Map], [Filter] and [Combine] for one field, or [Func],
// [FilterFunc] and [CombineFunc] for a struct of several (see [tuple.Member] for how those are named). Such a
// function is called from many goroutines at once, unless [PerWorker] makes it, and sees a record again when its
// batch is retried. It may keep what it is given.
//
// Packages decimal, distinct, quantile and topk, below this one, hold the combiners that need a library.
//
// A null that reaches an input which is neither a pointer nor has a default makes the record bad, as does an error
// wrapped by [Reject]. Any other error, or a panic, fails the batch, which is retried.
//
// The built-in operators use nothing but the contracts that are exported here: [Function], [Combiner], [Query],
// [Bolt], [Static] and [Window].
package ops
