// Package testenv gives tests real Kafka, Redis and Memcached servers, and ways to break them.
//
// [KafkaAddr] and [RedisAddr] name the shared servers that scripts/with-servers provides. Packages
// use them at the same time, so a test takes unique names there and never flushes or reconfigures.
// A test that needs to do so starts a private server.
//
// Private servers listen on free loopback ports, and end with their test. A server that is missing
// fails the test. Failures go through [testing.TB.Fatal], so call from the test's own goroutine.
package testenv
