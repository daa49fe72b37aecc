// Package spouts holds the contract of a stream's source, and the sources that need no server: fixed batches, a Go
// channel, and lines of text.
package spouts
