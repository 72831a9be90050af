package pickles

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/iobound/iobound/internal/limit"
)

const (
	// opNextBuffer pushes bytes that are kept outside the pickle.
	opNextBuffer = 0x97
	// longBytes are the opcodes for bytes and bytearrays with a length of more than one byte.
	longBytes = "B\x8e\x96"
)

// LoadBytes is Load for a pickle in memory. Long byte strings in the value point into data:
// the unpickler would copy each twice, which costs a tenth of the time that decoding an image takes.
func LoadBytes(data []byte, budget *limit.Budget) (any, error) {
	short, buffers := takeOutBytes(data)
	return load(bytes.NewReader(short), int64(len(short)), budget, func() (any, error) {
		if len(buffers) == 0 {
			return nil, io.ErrUnexpectedEOF
		}
		next := buffers[0]
		buffers = buffers[1:]
		return next, nil
	})
}

// takeOutBytes returns the pickle without its frames and long byte strings, or as it is if it is unusual or damaged.
func takeOutBytes(data []byte) (short []byte, buffers [][]byte) {
	for rest := data; len(rest) > 0; {
		opcode := rest[0]
		head, length, ok := measure(rest)
		switch {
		case !ok || opcode == opNextBuffer:
			return data, nil
		case opcode == opStop:
			return append(short, opStop), buffers
		case bytes.IndexByte([]byte(longBytes), opcode) >= 0:
			short = append(short, opNextBuffer)
			buffers = append(buffers, rest[head:length])
		case opcode != opFrame:
			short = append(short, rest[:length]...)
		}
		rest = rest[length:]
	}
	return data, nil
}

// measure returns the length of the first opcode with its fixed argument, and with all that belongs to it.
func measure(data []byte) (head, length int, ok bool) {
	a := arguments[data[0]]
	head = 1 + a.bytes
	if !a.known || head > len(data) {
		return 0, 0, false
	}
	length = head
	if a.isLength {
		var field [8]byte
		copy(field[:], data[1:head])
		stated := binary.LittleEndian.Uint64(field[:])
		if stated > uint64(len(data)-head) {
			return 0, 0, false
		}
		length += int(stated)
	}
	for range a.lines {
		end := bytes.IndexByte(data[length:], '\n')
		if end < 0 {
			return 0, 0, false
		}
		length += end + 1
	}
	return head, length, true
}
