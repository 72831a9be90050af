package testkit

import (
	"net"
	"testing"
)

// ReservePort returns a port on loopback for a program that is about to listen on it.
// The port is left in TIME_WAIT: for a minute, Linux gives it only to a server that names it and sets SO_REUSEADDR.
func ReservePort(tb testing.TB) int {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Check(tb, err)
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	Check(tb, err)
	defer client.Close()
	server, err := listener.Accept()
	Check(tb, err)
	Check(tb, server.Close()) // the side that closes first keeps its port
	return listener.Addr().(*net.TCPAddr).Port
}
