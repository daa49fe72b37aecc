//go:build ignore

// Free-ports prints as many free loopback ports as its argument says, for with-servers.
package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
)

// The range lies below those of the kernel and of internal/testenv, so that neither takes a port in
// the seconds before a broker binds it.
const first, size = 12000, 4000

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: go run free-ports.go COUNT")
	}
	count, err := strconv.Atoi(os.Args[1])
	if err != nil || count < 1 {
		log.Fatalf("free-ports: COUNT must be a positive number, not %q", os.Args[1])
	}
	for _, offset := range rand.Perm(size) {
		listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", first+offset))
		if err != nil {
			continue
		}
		listener.Close()
		fmt.Println(first + offset)
		if count--; count == 0 {
			return
		}
	}
	log.Fatalf("free-ports: too few free ports from %d to %d", first, first+size-1)
}
