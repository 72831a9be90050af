package zip

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/nametable"
)

// The records of PKWARE's APPNOTE, section 4.3. Package archive/zip hides where a member starts,
// so with it each image would take two requests to the storage.
const (
	localMagic   = "PK\x03\x04"
	centralMagic = "PK\x01\x02"
	endMagic     = "PK\x05\x06"
	end64Magic   = "PK\x06\x06"
	locatorMagic = "PK\x06\x07"
	// splitMagic starts the first file of a split archive.
	splitMagic = "PK\x07\x08"

	localBytes   = 30
	centralBytes = 46
	endBytes     = 22
	end64Bytes   = 56
	locatorBytes = 20

	maxCommentBytes = 1<<16 - 1
	// inZip64 stands in a 32-bit field whose value is in the extra field zip64Tag.
	inZip64  = 1<<32 - 1
	zip64Tag = 1

	directoryReadBytes = 4 << 20
	// memberBytes is about what a member takes in memory, beside its name.
	memberBytes = 160
)

var (
	le = binary.LittleEndian

	errNoDirectory = format.Incomplete(errors.New("truncated: the zip archive lacks the list of members at its end; copy or download it again"))
	errDirectory   = errors.New("corrupt: the zip archive's list of members is damaged; copy or download it again")
	errSplit       = errors.New("unsupported: this is one part of a split zip archive; join the parts with `zip -s 0 NAME.zip --out whole.zip`")
)

// member is a file in an archive.
type member struct {
	// name is a clean, relative path.
	name    string
	archive *archive
	// offset is that of the local header.
	offset, storedBytes, size int64
	checksum                  uint32
	method                    uint16
	// nameBytes is the length of the name as it is stored.
	nameBytes uint16
	encrypted bool
}

// readDirectory lists an archive's files.
func readDirectory(file io.ReaderAt, size int64, budget *limit.Budget) ([]member, error) {
	offset, length, err := findDirectory(file, size)
	if errors.Is(err, errNoDirectory) && startsSplit(file) {
		return nil, errSplit
	}
	if err != nil {
		return nil, err
	}
	in := bufio.NewReaderSize(io.NewSectionReader(file, offset, length), int(min(length, directoryReadBytes)))
	var members []member
	// The stated number of members is not used, since old writers let it wrap at 65,536.
	for length > 0 {
		record, err := peekRecord(in)
		if err != nil {
			return nil, err
		}
		m, err := parseMember(record)
		if err != nil {
			return nil, err
		}
		if err := budget.Reserve(memberBytes + int64(len(m.name))); err != nil {
			return nil, err
		}
		if m.name != "" {
			members = append(members, m)
		}
		length -= int64(len(record))
		_, _ = in.Discard(len(record)) // it was peeked
	}
	return members, nil
}

func startsSplit(file io.ReaderAt) bool {
	start := make([]byte, len(splitMagic))
	_, err := file.ReadAt(start, 0)
	return err == nil && string(start) == splitMagic
}

func findDirectory(file io.ReaderAt, size int64) (offset, length int64, err error) {
	tail := make([]byte, min(size, locatorBytes+endBytes+maxCommentBytes))
	if _, err := file.ReadAt(tail, size-int64(len(tail))); err != nil && !errors.Is(err, io.EOF) {
		return 0, 0, err
	}
	at := findEnd(tail)
	if at < 0 {
		return 0, 0, errNoDirectory
	}
	end := tail[at:]
	disk := uint32(le.Uint16(end[4:]))
	length = int64(le.Uint32(end[12:]))
	offset = int64(le.Uint32(end[16:]))
	// endAt is where the directory should end.
	endAt := size - int64(len(end))
	if at >= locatorBytes && bytes.HasPrefix(tail[at-locatorBytes:], []byte(locatorMagic)) {
		endAt -= locatorBytes + end64Bytes
		end = make([]byte, end64Bytes)
		if _, err := file.ReadAt(end, max(endAt, 0)); err != nil && !errors.Is(err, io.EOF) {
			return 0, 0, err
		}
		if !bytes.HasPrefix(end, []byte(end64Magic)) {
			return 0, 0, errDirectory
		}
		disk = le.Uint32(end[16:])
		length = int64(le.Uint64(end[40:]))
		offset = int64(le.Uint64(end[48:]))
	}
	switch {
	case disk != 0:
		return 0, 0, errSplit
	case offset < 0 || length < 0 || offset > endAt || length != endAt-offset:
		return 0, 0, errDirectory
	}
	return offset, length, nil
}

// findEnd returns the offset of the last end record whose comment fits, or -1.
func findEnd(tail []byte) int {
	for before := len(tail) - endBytes + len(endMagic); before > 0; {
		at := bytes.LastIndex(tail[:before], []byte(endMagic))
		if at < 0 || at+endBytes+int(le.Uint16(tail[at+20:])) <= len(tail) {
			return at
		}
		before = at
	}
	return -1
}

// peekRecord returns the next header of the directory, with its name, extra fields and comment.
func peekRecord(in *bufio.Reader) ([]byte, error) {
	record, err := in.Peek(centralBytes)
	if err == nil {
		record, err = in.Peek(centralBytes + int(le.Uint16(record[28:])) + int(le.Uint16(record[30:])) + int(le.Uint16(record[32:])))
	}
	if errors.Is(err, io.EOF) || errors.Is(err, bufio.ErrBufferFull) || err == nil && !bytes.HasPrefix(record, []byte(centralMagic)) {
		return nil, errDirectory
	}
	return record, err
}

// parseMember leaves the name empty for a folder.
func parseMember(record []byte) (member, error) {
	m := member{
		encrypted:   record[8]&1 != 0,
		method:      le.Uint16(record[10:]),
		checksum:    le.Uint32(record[16:]),
		storedBytes: int64(le.Uint32(record[20:])),
		size:        int64(le.Uint32(record[24:])),
		nameBytes:   le.Uint16(record[28:]),
		offset:      int64(le.Uint32(record[42:])),
	}
	if m.nameBytes > nametable.MaxNameBytes {
		return m, fmt.Errorf("corrupt: a member's name of %d bytes is too long for a path; make the zip archive again", m.nameBytes)
	}
	rest := record[centralBytes:]
	m.name = cleanName(rest[:m.nameBytes])
	wide := extraField(rest[m.nameBytes:][:le.Uint16(record[30:])], zip64Tag)
	for _, field := range []*int64{&m.size, &m.storedBytes, &m.offset} {
		if *field == inZip64 && len(wide) >= 8 {
			*field = int64(le.Uint64(wide))
			wide = wide[8:]
		}
		if *field < 0 {
			return m, errDirectory
		}
	}
	return m, nil
}

func extraField(fields []byte, tag uint16) []byte {
	for len(fields) >= 4 {
		end := min(4+int(le.Uint16(fields[2:])), len(fields))
		if le.Uint16(fields) == tag {
			return fields[4:end]
		}
		fields = fields[end:]
	}
	return nil
}

// cleanName accepts what Windows writes, and keeps every name below the archive's top.
func cleanName(stored []byte) string {
	if !utf8.Valid(stored) {
		stored, _ = charmap.CodePage437.NewDecoder().Bytes(stored) // every byte has a character
	}
	name := strings.ReplaceAll(string(stored), `\`, "/")
	if strings.HasSuffix(name, "/") {
		return ""
	}
	return path.Clean("/" + name)[1:]
}
