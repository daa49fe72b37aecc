// Package kafkagroup divides a job among its copies with Kafka alone. The copies form a group under Kafka's group
// coordinator, send to each other through topics, and keep their batch logs as package kafkastate does.
package kafkagroup
