// Package kafkawire reads committed records from Kafka in place, and writes transactions, with no allocation
// per record.
//
// kafka-go dials, and does TLS and SASL. Its own readers cannot serve here: they hand over aborted records, and their
// versions of Fetch and Metadata predate topic ids, which tell a topic from a later one of the same name. Its
// writer has no transactions, and its decoder allocates an array of whatever length a reply claims.
package kafkawire
