// Package spouttest checks that a spout keeps the contract of package spouts. [Run] plays the part of a job, failures
// and restarts included. Run it with the race detector.
package spouttest
