// Package kafkastate publishes a stream to Kafka topics, exactly once for consumers that read committed records.
//
// A job that publishes keeps its batch log in Kafka too, and each batch's output commits in one transaction with it,
// after the batch's states are written. [New] names the cluster, and [Topic] and [JSON] make sinks on it.
// docs/kafka-output.md is the manual.
package kafkastate
