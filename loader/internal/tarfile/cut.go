package tarfile

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
)

const (
	// markerBytes of zeros end an archive.
	markerBytes = 2 * blockBytes
	// nameBytes is the length of a header's first field, which is padded with NULs.
	nameBytes = 100
	// maxOtherFiles is how many files, such as a README, may stand beside the archives in an archive of archives.
	maxOtherFiles = 16
)

var errNoMarker = errors.New("truncated: the archive lacks its end marker, so members may be missing; copy or write it again")

// IsCutStart reports whether a file may be an archive, plain or compressed, that ends within its first header.
func IsCutStart(file io.ReaderAt, head []byte) bool {
	if len(head) == 0 {
		return false
	}
	if bytes.HasPrefix([]byte(gzipMagic), head) || bytes.HasPrefix([]byte(zstdMagic), head) {
		return true
	}
	if Compression(head) != "" {
		head, _ = inflateStart(file, Compression(head)) // any failure leaves it short
	}
	name, _, padded := bytes.Cut(head, []byte{0})
	isText := bytes.ContainsAny(name, "\n<{") || !padded && len(name) > nameBytes
	return len(head) < blockBytes && len(name) > 0 && !isText
}

// StartsNested reports whether the head of a plain archive shows another archive within it.
func StartsNested(head []byte) bool { return NestedEnd(bytes.NewReader(head)) > 0 }

// NestedEnd returns the offset after the last archive within a plain archive.
// A walk that starts within that one could not tell its end marker from the outer one's.
func NestedEnd(file io.ReaderAt) (end int64) {
	section := io.NewSectionReader(file, 0, maxOffset)
	outer := tar.NewReader(section)
	for others := 0; others < maxOtherFiles; others++ {
		header, err := outer.Next()
		if err != nil {
			break // the walk reports it
		}
		if isNested(header) {
			at, _ := section.Seek(0, io.SeekCurrent) // asking for the offset cannot fail
			end = at + padded(min(header.Size, maxOffset))
			others = 0
		}
	}
	return end
}
