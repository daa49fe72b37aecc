package kafkawire

import (
	"errors"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"
)

// A watched socket counts the reads.
type watched struct {
	net.Conn
	reads int
}

func (w *watched) Read(p []byte) (int, error) {
	w.reads++
	return w.Conn.Read(p)
}

func TestEagerReadLosesNothingAndStopsLooking(t *testing.T) {
	const glances = int(eagerFor / glance)
	for name, test := range map[string]struct {
		eager       time.Duration
		pause       time.Duration // before each of two bytes
		least, most int           // reads
		want        error
	}{
		"calm":          {0, 5 * time.Millisecond, 2, 2, nil},
		"eager":         {eagerFor, 5 * time.Millisecond, glances / 2, glances/2 + 2, nil},
		"a late reply":  {eagerFor, time.Second, glances + 2, glances + 2, nil},
		"a silent peer": {eagerFor, 2 * patience, glances + 1, glances + 1, os.ErrDeadlineExceeded},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ours, theirs := net.Pipe()
				defer ours.Close()
				for i, b := range []byte("ab") {
					timer := time.AfterFunc(time.Duration(i+1)*test.pause, func() { _, _ = theirs.Write([]byte{b}) })
					defer timer.Stop()
				}
				socket, got := &watched{Conn: ours}, make([]byte, 2)
				err := (&Conn{socket: socket, eagerUntil: time.Now().Add(test.eager)}).read(got, 0)
				if !errors.Is(err, test.want) || err == nil && string(got) != "ab" {
					t.Errorf("it read %q and %v, want ab or %v", got, err, test.want)
				}
				if socket.reads < test.least || socket.reads > test.most {
					t.Errorf("it read %d times, want %d to %d", socket.reads, test.least, test.most)
				}
			})
		})
	}
}
