package testkit

import (
	"fmt"
	"net"
	"testing"
)

func TestAReservedPortGoesOnlyToAServerThatNamesIt(t *testing.T) {
	reserved := map[int]bool{}
	for range 100 {
		reserved[ReservePort(t)] = true
	}
	for range 2000 { // ports that were merely free would come up about 30 times
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		Check(t, err)
		Check(t, listener.Close())
		if port := listener.Addr().(*net.TCPAddr).Port; reserved[port] {
			t.Fatalf("port %d was given away", port)
		}
	}
	for port := range reserved {
		listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
		Check(t, err)
		Check(t, listener.Close())
	}
}
