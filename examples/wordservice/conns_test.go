package main

import (
	"net"
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type notedConn struct {
	net.Conn
	number int
	closed *[]int
}

func (c notedConn) Close() error {
	*c.closed = append(*c.closed, c.number)
	return nil
}

func TestTheLongestWaitingConnectionMakesRoom(t *testing.T) {
	var (
		w      waiting
		closed []int
	)
	track := func(number int, state http.ConnState) { w.track(notedConn{number: number, closed: &closed}, state) }
	for number := range maxWaiting {
		track(number, http.StateNew)
	}
	track(0, http.StateActive)
	track(1, http.StateClosed)
	track(2, http.StateActive)
	track(2, http.StateIdle)
	for number := range 4 {
		track(maxWaiting+number, http.StateNew)
	}
	if diff := cmp.Diff([]int{3, 4}, closed); diff != "" {
		t.Errorf("closed (-want +got):\n%s", diff)
	}
}
