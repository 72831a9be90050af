package dataloader

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/iobound/iobound/loader"
)

// closeTime bounds the wait for a reader that is stuck in a read.
const closeTime = 300 * time.Millisecond

// server gives stored samples to the DataLoader's workers over a Unix socket, so that Python parses no format.
//
// Each connection has a loader.Reader of its own, which reads only when the worker sends a byte. The reply is six
// little-endian int64 (failed, length, the width, height and channels of raw pixels, and the number of further images) and then
// length bytes: the image or, if it failed, the reason. Each further image follows as two int64 (length, and 1 for a mask) and its bytes.
type server struct {
	list    *playlist
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func startServer(path string, list *playlist) (*server, error) {
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	s := &server{list: list, cancel: cancel}
	s.running.Go(func() { s.accept(ctx, listener) })
	return s, nil
}

func (s *server) accept(ctx context.Context, listener net.Listener) {
	// After a failure, workers must be refused and not left waiting.
	defer listener.Close()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		s.running.Go(func() { s.serve(ctx, conn) })
	}
}

// serve answers one worker until either side ends.
func (s *server) serve(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer stop()
	reader, err := s.list.data.NewReaderContext(ctx, s.list.options)
	if err != nil {
		answer(conn, func(*loader.Sample) error { return err })
		return
	}
	defer reader.Close()
	samples := &feed{list: s.list, reader: reader}
	answer(conn, samples.next)
}

func answer(conn io.ReadWriter, next func(*loader.Sample) error) {
	var sample loader.Sample
	request := make([]byte, 1)
	for {
		if _, err := conn.Read(request); err != nil {
			return
		}
		reply := encodeReply(&sample, next(&sample))
		if _, err := reply.WriteTo(conn); err != nil {
			return
		}
	}
}

// encodeReply does not copy the sample.
func encodeReply(s *loader.Sample, err error) net.Buffers {
	if err != nil {
		if name := s.Name(); name != "" {
			err = fmt.Errorf("%s: %w", name, err)
		}
		reason := []byte(err.Error())
		return net.Buffers{encodeHeader(1, len(reason), 0, 0, 0, 0), reason}
	}
	reply := net.Buffers{encodeHeader(0, len(s.Data), s.Width, s.Height, s.Channels, len(s.Others)), s.Data}
	for _, other := range s.Others {
		isMask := 0
		if other.IsMask {
			isMask = 1
		}
		reply = append(reply, encodeHeader(len(other.Data), isMask), other.Data)
	}
	return reply
}

func encodeHeader(fields ...int) (header []byte) {
	for _, field := range fields {
		header = binary.LittleEndian.AppendUint64(header, uint64(field))
	}
	return header
}

func (s *server) close() {
	s.cancel()
	done := make(chan struct{})
	go func() {
		s.running.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(closeTime):
	}
}
