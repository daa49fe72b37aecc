// Package deadletter keeps a topology's bad and late records in a state, each exactly once.
//
// [Keep] numbers and stores them in the commit of their batch, [List] reads them from any process, and [FeedBack] gives
// them to their stream again, once. docs/dead-letters.md is the manual.
package deadletter
