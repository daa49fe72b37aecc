package main

import (
	"bytes"
	"io"
	"net"
	"time"
)

// delayReplies is a proxy to server that holds each reply back, as a network would: it adds latency, and takes no bandwidth.
func delayReplies(server string, delay time.Duration) (net.Listener, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client, server, delay)
		}
	}()
	return listener, nil
}

// relay shows any failure to the client as a closed connection.
func relay(client net.Conn, addr string, delay time.Duration) {
	defer client.Close()
	server, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		server.Close()
	}()
	type reply struct {
		due  time.Time
		data []byte
	}
	replies := make(chan reply, 1024)
	go func() {
		defer close(replies)
		for buffer := make([]byte, 64<<10); ; {
			n, err := server.Read(buffer)
			if err != nil {
				return
			}
			replies <- reply{time.Now().Add(delay), bytes.Clone(buffer[:n])}
		}
	}()
	for r := range replies {
		time.Sleep(time.Until(r.due))
		_, _ = client.Write(r.data)
	}
}
