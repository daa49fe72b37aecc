//go:build unix

package netyield

import (
	"os"
	"sync"
	"syscall"
)

// A pipe is one that the poller watches.
type pipe struct {
	sync.Mutex
	reader syscall.RawConn
	writer *os.File
	wake   func(fd uintptr) bool
	sent   bool
	buffer [1]byte
}

// The poller belongs to the process, so one pipe serves it for good. It is nil if it could not be made.
var shared = sync.OnceValue(func() *pipe {
	r, w, err := os.Pipe()
	if err != nil {
		return nil
	}
	p := &pipe{writer: w}
	p.reader, _ = r.SyscallConn() // It fails only for a nil file.
	p.wake = p.step
	return p
})

// Yield returns once the network has been polled, which takes some microseconds. It returns at once if another
// goroutine is waiting for that already.
func Yield() {
	p := shared()
	if p == nil || !p.TryLock() {
		return
	}
	defer p.Unlock()
	p.sent = false
	_ = p.reader.Read(p.wake) // A failure costs only speed.
}

// step makes the pipe readable and has its caller wait to be told so, and the second time empties it.
func (p *pipe) step(fd uintptr) (done bool) {
	if p.sent {
		_, _ = syscall.Read(int(fd), p.buffer[:])
		return true
	}
	p.sent = true
	_, err := p.writer.Write(p.buffer[:])
	return err != nil
}
