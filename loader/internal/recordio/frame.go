package recordio

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// FrameBytes is the size of a frame's header: the magic, then a kind and a length.
const FrameBytes = 8

const (
	magic      = "\x0a\x23\xd7\xce"
	lengthBits = 29
	maxRecord  = 1<<lengthBits - 1
	// A damaged length could claim 512 MB, so one above this is checked before it is believed.
	suspectLength = 16 << 20
)

// The kinds of frame. A writer cuts a record wherever the magic occurs in it at a multiple of 4.
const (
	wholeRecord = iota
	firstPart
	middlePart
	lastPart
)

// File is a RecordIO file.
type File struct {
	io.ReaderAt
	Size int64
	// Check, if set, may refuse a record by its size. Read then gives only Next, and has made no room for it.
	Check func(bytes int64) error
}

// Record is one record, with its parts joined.
type Record struct {
	// Data is the record, or as much of its start as was asked for.
	Data []byte
	Size int
	// Next is the offset of the record that follows.
	Next int64
}

// IsStart reports whether data begins with the first frame of a record.
func IsStart(data []byte) bool {
	return len(data) >= FrameBytes && string(data[:4]) == magic && data[7]>>5 <= firstPart
}

// StartsAt reports whether a record starts at the offset.
func (f File) StartsAt(offset int64) bool {
	var frame [FrameBytes]byte
	return f.fill(frame[:], offset) == nil && IsStart(frame[:])
}

// Read reads the record at an offset into *buffer, growing it as needed, and keeps at most
// keep bytes of it. guess is the record's likely size on disk: if it is enough, one read does.
func (f File) Read(offset int64, buffer *[]byte, guess, keep int) (Record, error) {
	got := max(FrameBytes, int(min(int64(guess), f.Size-offset)))
	buf := slices.Grow((*buffer)[:0], got)[:got]
	*buffer = buf
	if err := f.fill(buf, offset); err != nil {
		return Record{}, err
	}
	if !IsStart(buf) {
		return Record{}, errors.New("damaged: no record starts here")
	}
	kind, length, next, err := f.parseFrame(buf, offset)
	if err != nil {
		return Record{}, err
	}
	if f.Check != nil {
		whole := Record{Size: length, Next: next}
		if kind == firstPart {
			_, err = f.appendParts(buf[:FrameBytes:FrameBytes], &whole, 0)
		}
		if err = cmp.Or(err, f.Check(int64(whole.Size))); err != nil {
			return whole, err
		}
	}
	need := FrameBytes + min(length, keep)
	if buf, err = f.appendFrom(buf[:min(got, need)], offset+int64(got), need-got); err != nil {
		return Record{}, err
	}
	record := Record{Size: length, Next: next}
	if kind == firstPart {
		buf, err = f.appendParts(buf, &record, keep)
	}
	*buffer, record.Data = buf, buf[FrameBytes:]
	return record, err
}

// appendParts adds the later parts, putting back the magic that the writer dropped at each cut.
func (f File) appendParts(buf []byte, record *Record, keep int) ([]byte, error) {
	for {
		var frame [FrameBytes]byte
		offset := record.Next
		if err := f.fill(frame[:], offset); err != nil {
			return buf, err
		}
		kind, length, next, err := f.parseFrame(frame[:], offset)
		if string(frame[:4]) != magic || kind != middlePart && kind != lastPart {
			return buf, fmt.Errorf("damaged: the record's next part is missing at byte %d", offset)
		} else if err != nil {
			return buf, err
		}
		record.Size, record.Next = record.Size+len(magic)+length, next
		if record.Size > maxRecord {
			return buf, errors.New("damaged: the record's parts add up to more than 512 MB")
		}
		room := keep - (len(buf) - FrameBytes)
		buf = append(buf, magic[:min(len(magic), room)]...)
		buf, err = f.appendFrom(buf, offset+FrameBytes, min(length, room-len(magic)))
		if err != nil || kind == lastPart {
			return buf, err
		}
	}
}

func (f File) parseFrame(frame []byte, offset int64) (kind, length int, next int64, err error) {
	word := binary.LittleEndian.Uint32(frame[4:])
	kind, length = int(word>>lengthBits), int(word&maxRecord)
	if left := f.Size - offset - FrameBytes; int64(length) > left {
		return kind, 0, 0, fmt.Errorf("truncated: the record has %d bytes and the file ends after %d", length, left)
	}
	next = offset + FrameBytes + int64(length+3)&^3
	if length > suspectLength && next < f.Size {
		var following [len(magic)]byte
		if f.fill(following[:], next) != nil || string(following[:]) != magic {
			return kind, 0, 0, fmt.Errorf("damaged: a length of %d bytes does not lead to another record", length)
		}
	}
	return kind, length, next, nil
}

func (f File) appendFrom(buf []byte, offset int64, count int) ([]byte, error) {
	if count <= 0 {
		return buf, nil
	}
	buf = slices.Grow(buf, count)[:len(buf)+count]
	return buf, f.fill(buf[len(buf)-count:], offset)
}

func (f File) fill(p []byte, offset int64) error {
	n, err := f.ReadAt(p, offset)
	if n == len(p) {
		return nil
	}
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("truncated: the file ends before byte %d", offset+int64(len(p)))
	}
	return err
}

// Sync returns the offset of the first record that starts in [from, to), or to if none does.
// from must be a multiple of 4, and so must the length of scratch, which is at least 16.
func (f File) Sync(from, to int64, scratch []byte) (int64, error) {
	// Blocks overlap by 4 bytes, so that a frame on the seam is seen whole.
	for ; from < to && from+FrameBytes <= f.Size; from += int64(len(scratch)) - 4 {
		block := scratch[:min(int64(len(scratch)), f.Size-from, to+FrameBytes-from)]
		if err := f.fill(block, from); err != nil {
			return to, err
		}
		for at := 0; ; at++ {
			found := bytes.Index(block[at:], []byte(magic))
			if found < 0 {
				break
			}
			if at += found; at%4 == 0 && IsStart(block[at:]) {
				return min(from+int64(at), to), nil
			}
		}
	}
	return to, nil
}
