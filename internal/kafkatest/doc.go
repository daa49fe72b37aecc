// Package kafkatest writes Kafka data for tests with franz-go, which shares no code with the project's reader. Its
// client works alike on a real cluster and on kfake.
package kafkatest
