// Package spouts holds the contract of a stream's source, and the sources that need no server: fixed batches, a Go
// channel, and lines of text.
//
// To write a source of your own, implement [Coordinator], [PartitionReplayer] or [PartitionReader], which deal in plain
// Go values. [Spout] is the columnar contract beneath them.
package spouts
