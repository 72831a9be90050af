package main

import (
	"errors"
	"net"
	"os"

	"github.com/spf13/cobra"

	"github.com/iobound/iobound/cmd/iobound/internal/feed"
)

// newFeedCommand is the process that Python's iobound.Loader starts, with a socket for its standard input.
func newFeedCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "_feed",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			conn, _ := net.FileConn(os.Stdin)
			socket, ok := conn.(*net.UnixConn)
			if !ok {
				return errors.New("only Python's iobound.Loader can start this")
			}
			defer socket.Close()
			return feed.Serve(cmd.Context(), socket)
		},
	}
}
