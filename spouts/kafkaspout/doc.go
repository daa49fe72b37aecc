// Package kafkaspout reads the committed records of Kafka topics.
//
// [Opaque] suits most jobs, [Transactional] those with a transactional state, and [NonTransactional] those that need
// no guarantee. The job stores the offsets with its state, and not in a consumer group.
package kafkaspout
