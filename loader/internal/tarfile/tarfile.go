// Package tarfile finds the members of a tar archive from any offset, and past damage.
package tarfile

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

const (
	blockBytes = 512
	// lookBackBytes reach the extended header that holds the whole of a long name.
	lookBackBytes = 6 << 10
	// maxGapBytes of zeros or damage are passed over. Padding and a hole of some images are less.
	maxGapBytes = 16 << 20
	maxOffset   = math.MaxInt64 / 4
)

// Member is a regular file in an archive.
type Member struct {
	Name string
	// At is the offset of its own header, after any extended ones.
	At, Size int64
}

// DataAt is the offset of its bytes.
func (m Member) DataAt() int64 { return m.At + blockBytes }

// isHeader goes by the checksum, since the oldest format has no magic.
func isHeader(block []byte) bool {
	const from, to = 148, 156
	if len(block) < blockBytes || block[from] > '7' || block[from+1] > '7' {
		return false
	}
	stated, err := strconv.ParseUint(strings.Trim(string(block[from:to]), " \x00"), 8, 32)
	if err != nil {
		return false
	}
	sum := uint64(' ' * (to - from))
	for i, b := range block[:blockBytes] {
		if i < from || i >= to {
			sum += uint64(b)
		}
	}
	return sum == stated
}

// HoldsHeader reports whether a plain archive with a damaged start has a member soon after it.
func HoldsHeader(r io.ReaderAt, size int64) bool {
	var w Walker
	w.Start(r, blockBytes, min(size, maxGapBytes))
	_, err := w.Next()
	return err == nil
}

// Walker goes through an archive. It never reads backwards.
type Walker struct {
	source       io.ReaderAt
	at, from, to int64
	// lost is set while at is not known to be a header, and begun once one was found.
	lost, begun bool
	// markerFrom is the first offset at which the archive's own end marker can stand.
	markerFrom int64
	block      [blockBytes]byte
}

// Start turns to the first header at or after from. It is looked for only up to to, but later ones may lie beyond.
func (w *Walker) Start(source io.ReaderAt, from, to int64) {
	*w = Walker{source: source, at: max(0, from-lookBackBytes) &^ (blockBytes - 1), from: from, to: to, lost: from > 0, begun: from == 0}
}

// IgnoreMarkersBefore is for a walk that may start within a nested archive. It takes the result of NestedEnd.
func (w *Walker) IgnoreMarkersBefore(offset int64) { w.markerFrom = offset }

// Stop ends the walk.
func (w *Walker) Stop() { w.source = nil }

// Next returns io.EOF at the end. After any other error the Member has only At, and reading can go on.
// An archive within the archive, as in ImageNet's download, is entered.
func (w *Walker) Next() (Member, error) {
	for gapStart := w.at; w.source != nil; {
		at := w.at
		n, err := w.source.ReadAt(w.block[:], at)
		zeros := bytes.Count(w.block[:n], []byte{0}) == n
		atEnd := n < blockBytes && errors.Is(err, io.EOF)
		switch {
		case atEnd && w.lost, !w.begun && at >= w.to:
			w.source = nil
		case atEnd && zeros:
			w.source = nil
			if at-max(gapStart, w.markerFrom) < markerBytes {
				return Member{At: gapStart}, errNoMarker
			}
		case n < blockBytes:
			w.source = nil
			return Member{At: at}, Explain(err)
		case at-max(gapStart, w.to) > maxGapBytes:
			if w.source = nil; !w.lost {
				return Member{At: gapStart}, errors.New("damaged: more than 16 MiB of zeros stand where members should")
			}
		case isHeader(w.block[:]):
			if m, isFile, err := w.readHeader(); isFile && m.At >= w.from || err != nil && at >= w.from {
				return m, err
			}
			gapStart = w.at
		case zeros || w.lost:
			w.at += blockBytes
		default:
			w.at, w.lost = at+blockBytes, true
			return Member{At: at}, errors.New("damaged: no member starts here")
		}
	}
	return Member{}, io.EOF
}

func (w *Walker) readHeader() (m Member, isFile bool, err error) {
	rest := io.NewSectionReader(w.source, w.at, maxOffset)
	header, err := tar.NewReader(rest).Next()
	read, _ := rest.Seek(0, io.SeekCurrent)
	m.At, w.at = w.at, w.at+padded(max(read, 1))
	if w.lost = header == nil || header.Size > maxOffset-w.at; w.lost {
		return m, false, Explain(err)
	}
	m, w.begun = Member{Name: header.Name, At: w.at - blockBytes, Size: header.Size}, true
	switch {
	case header.Typeflag == tar.TypeGNUSparse || header.PAXRecords["GNU.sparse.major"]+header.PAXRecords["GNU.sparse.size"] != "":
		w.lost = true // its Size is not what it takes up
		return m, false, nil
	case isNested(header):
		w.markerFrom = max(w.markerFrom, w.at+padded(m.Size))
		return m, false, nil
	case !isRegular(header):
		return m, false, nil
	}
	w.at += padded(m.Size)
	return m, true, nil
}

func isRegular(h *tar.Header) bool { return h.Typeflag == tar.TypeReg || h.Typeflag == tar.TypeCont }

func isNested(h *tar.Header) bool {
	return isRegular(h) && strings.HasSuffix(h.Name, ".tar") && !strings.Contains("/"+h.Name, "/._")
}

func padded(n int64) int64 { return (n + blockBytes - 1) &^ (blockBytes - 1) }

// Explain words a failed read of an archive.
func Explain(err error) error {
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("truncated: the archive ends within a member")
	case errors.As(err, new(unsupportedError)):
		return err
	case err == nil:
		err = tar.ErrHeader
	}
	return fmt.Errorf("damaged: %w", err)
}
