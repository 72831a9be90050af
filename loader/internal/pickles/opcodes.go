package pickles

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/iobound/iobound/internal/limit"
)

// opcodeBytes is roughly what the unpickler allocates for an opcode, beside its data.
const opcodeBytes = 48

// argument is what follows an opcode: so many bytes, which may be the length of more, or so many lines.
type argument struct {
	known, isLength bool
	bytes, lines    int
}

const (
	opMark  = '('
	opStop  = '.'
	opFrame = 0x95
	// endMark are the opcodes that take everything since the latest mark.
	endMark = "1deiltou\x90\x91"
	// scalars push a number, a truth value or None, and listOpcodes fill a list with them.
	scalars     = "KMJGIFLN\x88\x89\x8a\x8b"
	listOpcodes = "(ae\x95"
	// maxListNumbers is far above the boxes of an image, which are NumPy arrays anyway.
	maxListNumbers = 1_000_000
)

var arguments = func() (table [256]argument) {
	for opcodes, a := range map[string]argument{
		"(.012NQRabd}el]ost)u\x81\x85\x86\x87\x88\x89\x8f\x90\x91\x92\x93\x94\x97\x98": {},
		"Khq\x80\x82": {bytes: 1}, "M\x83": {bytes: 2}, "Jjr\x84": {bytes: 4}, "G\x95": {bytes: 8},
		"UC\x8a\x8c": {bytes: 1, isLength: true}, "TXB\x8b": {bytes: 4, isLength: true}, "\x8d\x8e\x96": {bytes: 8, isLength: true},
		"FILPSVgp": {lines: 1}, "ci": {lines: 2},
	} {
		a.known = true
		for _, opcode := range []byte(opcodes) {
			table[opcode] = a
		}
	}
	return table
}()

// ErrLongList is the error for a pickle that would take too much memory as numbers.
var ErrLongList = errors.New("it has a list of more than a million numbers")

var errEndsEarly = errors.New("the pickle ends early")

// check walks the opcodes without building anything. The unpickler allocates whatever length a
// file states, so each is held against the file's size first.
func check(from io.Reader, size int64, budget *limit.Budget) error {
	if err := budget.Reserve(size); err != nil {
		return err
	}
	in := bufio.NewReaderSize(from, bufferBytes(size))
	var at, frameEnd int64
	var run numberRun
	for marks := 0; ; {
		opcode, err := in.ReadByte()
		length := int64(0)
		if err == nil {
			length, err = skipArgument(in, opcode, at, size, &frameEnd)
		}
		if opcode == opMark {
			marks++
		} else if strings.IndexByte(endMark, opcode) >= 0 {
			marks = max(marks-1, 0)
		}
		if errors.Is(err, io.EOF) {
			err = errEndsEarly
		}
		if err = errors.Join(err, budget.Nested(marks), budget.Reserve(opcodeBytes), run.add(opcode)); err != nil {
			return fmt.Errorf("at byte %d: %w", at, err)
		} else if opcode == opStop {
			return nil
		}
		at += 1 + length
	}
}

// numberRun counts the numbers that follow each other, each of which takes many times its size once unpickled.
type numberRun int

func (n *numberRun) add(opcode byte) error {
	if strings.IndexByte(scalars, opcode) >= 0 {
		*n++
	} else if strings.IndexByte(listOpcodes, opcode) < 0 {
		*n = 0
	}
	if *n > maxListNumbers {
		return ErrLongList
	}
	return nil
}

func skipArgument(in *bufio.Reader, opcode byte, at, size int64, frameEnd *int64) (length int64, err error) {
	a := arguments[opcode]
	if !a.known {
		return 0, fmt.Errorf("0x%02x is no opcode of a pickle", opcode)
	}
	var field [8]byte
	peeked, err := in.Peek(a.bytes)
	copy(field[:], peeked)
	stated := binary.LittleEndian.Uint64(field[:])
	if length = int64(a.bytes); err != nil || (a.isLength || opcode == opFrame) && stated > uint64(size-at) {
		return 0, errEndsEarly
	} else if a.isLength {
		length += int64(stated)
	}
	_, err = in.Discard(int(length))
	for lines := a.lines; err == nil && lines > 0; {
		var line []byte
		if line, err = in.ReadSlice('\n'); errors.Is(err, bufio.ErrBufferFull) {
			err = nil
		} else {
			lines--
		}
		length += int64(len(line))
	}
	// An opcode that straddled a frame's end would be read in another way than it was checked.
	if at < *frameEnd && (at+1+length > *frameEnd || opcode == opFrame) {
		return 0, errEndsEarly
	} else if opcode == opFrame {
		*frameEnd = at + 1 + length + int64(stated)
	}
	return length, err
}
