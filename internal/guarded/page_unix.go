//go:build unix

package guarded

import (
	"os"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// Memory gives size bytes, past whose end a read faults.
func Memory(tb testing.TB, size int) []byte {
	page := os.Getpagesize()
	end := (size/page + 1) * page
	memory, err := unix.Mmap(-1, 0, end+page, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err == nil {
		tb.Cleanup(func() { _ = unix.Munmap(memory) })
		err = unix.Mprotect(memory[end:], syscall.PROT_NONE)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return memory[end-size : end : end]
}
