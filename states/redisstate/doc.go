// Package redisstate keeps states in Redis or Valkey: a single server, a primary behind Sentinel, or a cluster.
//
// Each group key is one Redis string, state:key, or state:{tag}:key on a cluster, or with [states.WithHash] a field of
// one hash. Writes are atomic and guarded, and reads come from a primary.
// The caller makes the client, and closes it after the job has ended.
package redisstate
