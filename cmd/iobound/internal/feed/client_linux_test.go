package feed

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

// client stands in for Python's Loader.
type client struct {
	*testing.T
	opened
	socket  *net.UnixConn
	replies *json.Decoder
	memory  []byte
	turn    int
}

// taken is a batch. An image's level is the value of its first pixel.
type taken struct {
	finishedBatch
	pixels []byte
	levels []int
}

func settingsFor(paths ...string) settings {
	s := settings{Protocol: protocolVersion, BatchSize: 7, Shuffle: true}
	s.recipeSettings = recipeSettings{Recipe: "train", Size: &[2]int{8, 8}, Std: [3]float32{1, 1, 1}, Pixels: "uint8"}
	for _, path := range paths {
		s.Paths = append(s.Paths, []byte(path))
	}
	return s
}

func socketPair(t *testing.T) (ends [2]*net.UnixConn) {
	t.Helper()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	testkit.Check(t, err)
	for i, fd := range fds {
		file := os.NewFile(uintptr(fd), "socket")
		conn, err := net.FileConn(file)
		testkit.Check(t, errors.Join(err, file.Close()))
		ends[i] = conn.(*net.UnixConn)
	}
	return ends
}

func tryConnect(t *testing.T, s settings) (*client, error) {
	t.Helper()
	ends, served := socketPair(t), make(chan error)
	go func() { served <- errors.Join(Serve(context.WithoutCancel(t.Context()), ends[1]), ends[1].Close()) }()
	t.Cleanup(func() { testkit.Check(t, errors.Join(ends[0].Close(), <-served)) })
	c := &client{T: t, socket: ends[0]}
	c.send(command{Open: &s})
	first, rights := make([]byte, 1), make([]byte, syscall.CmsgSpace(4))
	_, rightsBytes, _, _, err := c.socket.ReadMsgUnix(first, rights)
	testkit.Check(t, err)
	c.replies = json.NewDecoder(io.MultiReader(bytes.NewReader(first), c.socket))
	r, err := c.receive()
	if err != nil {
		return nil, err
	}
	c.opened = *r.Opened
	messages, err := syscall.ParseSocketControlMessage(rights[:rightsBytes])
	testkit.Check(t, err)
	fds, err := syscall.ParseUnixRights(&messages[0])
	testkit.Check(t, err)
	c.memory, err = syscall.Mmap(fds[0], 0, c.Slots*c.SlotBytes, syscall.PROT_READ, syscall.MAP_SHARED)
	return c, errors.Join(err, syscall.Close(fds[0]))
}

func connect(t *testing.T, s settings) *client {
	t.Helper()
	c, err := tryConnect(t, s)
	testkit.Check(t, err)
	return c
}

// send leaves a failure to the next receive, which says why.
func (c *client) send(next command) { _ = json.NewEncoder(c.socket).Encode(next) }

func (c *client) receive() (r reply, err error) {
	if err = c.replies.Decode(&r); r.Error != "" {
		err = errors.New(r.Error)
	}
	return r, err
}

// tryTake gives the batches from a position to the end of its epoch.
func (c *client) tryTake(from position) (all []taken, err error) {
	c.turn++
	from.Turn = c.turn
	c.send(command{Seek: &from})
	imageBytes := c.Shape[0] * c.Shape[1] * c.Shape[2]
	for len(all) < from.Batches-from.Batch {
		r, err := c.receive()
		if err != nil {
			return nil, err
		}
		one := taken{finishedBatch: *r.Batch}
		one.pixels = slices.Clone(c.memory[one.Slot*c.SlotBytes:][:len(one.Labels)*imageBytes])
		for i := range one.Labels {
			one.levels = append(one.levels, int(one.pixels[i*imageBytes]))
		}
		c.send(command{Free: &one.Slot})
		if one.Turn == c.turn {
			all = append(all, one)
		}
	}
	return all, nil
}

func (c *client) take(from position) []taken {
	c.Helper()
	all, err := c.tryTake(from)
	testkit.Check(c, err)
	return all
}

// whole is the start of an epoch in which no sample is dropped.
func (c *client) whole(epoch uint64, batchSize, rank, ranks int) position {
	return position{Epoch: epoch, share: share{rank, ranks, (c.Samples + ranks*batchSize - 1) / (ranks * batchSize)}}
}

func joined(all []taken) (sum taken) {
	for _, one := range all {
		sum.Labels = append(sum.Labels, one.Labels...)
		sum.Failures = append(sum.Failures, one.Failures...)
		sum.pixels = append(sum.pixels, one.pixels...)
		sum.levels = append(sum.levels, one.levels...)
	}
	return sum
}
