//go:build !unix

package netyield

// Yield does nothing, since the poller cannot wait for a pipe here.
func Yield() {}
