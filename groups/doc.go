// Package groups is the contract of what lets several copies of a job divide its work: a membership that assigns lanes,
// and topics that carry rows between them. Package kafkagroup below it has the implementation that users want.
package groups
