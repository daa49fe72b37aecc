//go:build !unix

package guarded

import "testing"

// Memory gives size bytes. This system has no guard for them.
func Memory(_ testing.TB, size int) []byte { return make([]byte, size) }
