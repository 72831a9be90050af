package feed

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"syscall"
)

// protocolVersion is also in python/iobound/loader/child.py. Each message is a line of JSON.
const protocolVersion = 1

// command has one of its fields set.
type command struct {
	Open *settings
	Seek *position
	// Free is a slot that the Loader is done with.
	Free *int
}

// settings are the Loader's arguments.
type settings struct {
	Protocol int
	// Paths and Root are bytes, as a file's name need not be UTF-8.
	Paths         [][]byte
	Root          []byte
	Split, Column string
	BatchSize     int `json:"batch_size"`
	Shuffle       bool
	Seed          uint64
	// Workers is zero for this process's share of the CPUs, of which there are LocalRanks.
	Workers    int
	LocalRanks int  `json:"local_ranks"`
	SkipsBad   bool `json:"skips_bad"`
	// Held is how many slots the Loader may keep for its user.
	Held int
	recipeSettings
}

// position says where to go on from. Later epochs follow by themselves, so that none starts with a wait.
type position struct {
	// Turn comes back with each batch, and tells it from those of an earlier position.
	Turn  int
	Epoch uint64
	Batch int
	share
}

type reply struct {
	Opened      *opened        `json:"opened,omitempty"`
	Batch       *finishedBatch `json:"batch,omitempty"`
	Error       string         `json:"error,omitempty"`
	BadArgument bool           `json:"bad_argument,omitempty"`
}

type opened struct {
	Samples   int      `json:"samples"`
	Classes   []string `json:"classes,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`
	Workers   int      `json:"workers"`
	Shape     [3]int   `json:"shape"`
	Slots     int      `json:"slots"`
	SlotBytes int      `json:"slot_bytes"`
}

// finishedBatch has a label for each image at the start of its slot.
type finishedBatch struct {
	Turn     int       `json:"turn"`
	Slot     int       `json:"slot"`
	Labels   []int64   `json:"labels"`
	Failures []failure `json:"failures,omitempty"`
	Seconds  workTime  `json:"seconds"`
}

// workTime is where the workers' seconds went, for a job that is traced.
type workTime struct {
	Idle     float64 `json:"idle"`
	Decoding float64 `json:"decoding"`
	Resizing float64 `json:"resizing"`
}

type failure struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// connection may be written to by several goroutines, since a message is one write.
type connection struct{ socket *net.UnixConn }

// listen passes commands on, and never returns nil.
func (c *connection) listen(ctx context.Context, commands chan<- command) error {
	decoder := json.NewDecoder(c.socket)
	for {
		var next command
		if err := decoder.Decode(&next); err != nil {
			return orHungUp(err)
		}
		if err := send(ctx, commands, next); err != nil {
			return err
		}
	}
}

func (c *connection) send(r reply) error { return orHungUp(json.NewEncoder(c.socket).Encode(r)) }

// sendWithFile sends the descriptor with a space, which is too short to arrive in part.
func (c *connection) sendWithFile(r reply, file *os.File) error {
	if _, _, err := c.socket.WriteMsgUnix([]byte(" "), syscall.UnixRights(int(file.Fd())), nil); err != nil {
		return orHungUp(err)
	}
	return c.send(r)
}

func orHungUp(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, new(*net.OpError)) {
		return errHungUp
	}
	return err
}
