package harness

import (
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"testing"
)

// Ports come from below the range that the kernel gives to outgoing connections, so that none is
// taken between FreeAddress and the server's start, or during a restart.
const firstPort, lastPort = 12000, 30000

var givenPorts sync.Map

// FreeAddress returns "127.0.0.1:PORT" for a port that nothing listens on, and never the same one twice.
func FreeAddress(t testing.TB) string {
	t.Helper()
	for range 1000 {
		port := firstPort + rand.IntN(lastPort-firstPort)
		if _, given := givenPorts.LoadOrStore(port, true); given {
			continue
		}
		address := net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
		if listener, err := net.Listen("tcp", address); err == nil {
			check(t, listener.Close())
			return address
		}
	}
	t.Fatal("no port is free on loopback")
	return ""
}

// Port returns the port of an address, for programs that take the two apart.
func Port(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}
