//go:build unix

package netyield

import (
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gotrident/go-trident/internal/expect"
)

// Without Yield, the loop goes round some ten thousand times before the runtime polls by itself.
func TestAWaitingReaderRunsBesideABusyLoop(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	r, w, err := os.Pipe()
	expect.NoError(t, err)
	defer r.Close()
	defer w.Close()
	raw, err := r.SyscallConn()
	expect.NoError(t, err)

	var calls atomic.Int32
	waiting, ended := make(chan struct{}), make(chan error)
	go func() {
		ended <- raw.Read(func(uintptr) bool {
			if calls.Add(1) == 1 {
				close(waiting)
			}
			return calls.Load() > 1
		})
	}()
	<-waiting
	_, err = w.WriteString("x")
	expect.NoError(t, err)
	turns := 0
	for ; calls.Load() < 2; turns++ {
		Yield()
		runtime.Gosched()
	}
	if expect.NoError(t, <-ended); turns > 10 {
		t.Errorf("the reader ran after %d turns", turns)
	}
}

func TestManyMayYieldAtOnceWithoutAllocating(t *testing.T) {
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			for range 1000 {
				Yield()
			}
		})
	}
	all.Wait()
	if n := testing.AllocsPerRun(100, Yield); n != 0 {
		t.Errorf("it allocates %v times", n)
	}
}

func BenchmarkYield(b *testing.B) {
	for b.Loop() {
		Yield()
	}
}
