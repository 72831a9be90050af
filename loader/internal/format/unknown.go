package format

import (
	"bytes"
	"slices"

	"github.com/iobound/iobound/internal/codec"
)

// NotADataSet starts the message for a file that fits no format.
const NotADataSet = "not a data set that iobound reads, a list of images or an image"

// MeasureTheJob ends the message for data that no format reads.
const MeasureTheJob = "to measure training on it, leave the path out and run `iobound run -- python train.py`, which uses your own loader"

const unpackIt = "if it holds image files, unpack them and give their folder"

// unsupported says, by their first bytes, what the files are that may hold images and that no format reads.
var unsupported = map[string]string{
	"BZh":              "this is compressed with bzip2; " + unpackIt,
	"\xfd7zXZ":         "this is compressed with xz; " + unpackIt,
	"7z\xbc\xaf":       "this is a 7z archive; " + unpackIt,
	"Rar!":             "this is a RAR archive; " + unpackIt,
	"\x1f\x8b":         "this is compressed with gzip, and holds no tar archive and no TFRecord file; " + MeasureTheJob,
	"\x28\xb5\x2f\xfd": "this is compressed with zstd, and holds no tar archive; " + MeasureTheJob,
	"\x89HDF":          "this is an HDF5 file, which iobound does not read; " + MeasureTheJob,
	"SQLite format 3":  "this is an SQLite database, which iobound does not read; " + MeasureTheJob,
}

var textEndings = []string{".txt", ".lst", ".csv", ".tsv", ".json", ".yaml"}

// whyUnknown says what a file that fits no format seems to be, and what to do about it.
func (t Table) whyUnknown(c *Candidate) string {
	for magic, reason := range unsupported {
		if bytes.HasPrefix(c.Head, []byte(magic)) {
			return reason
		}
	}
	if len(c.Head) == 0 {
		return "the file is empty; copy or build it again"
	}
	if bytes.HasPrefix(c.Head, []byte(codec.LFSPointer)) {
		return "this is a Git LFS pointer, not the data; run `git lfs pull`"
	}
	if name := codec.Unsupported(c.Head); name != "" {
		return codec.UnsupportedError(name).Error()
	}
	for _, f := range t {
		if hint := f.Traits().Hints[c.Ending]; hint != "" {
			return hint
		}
	}
	if looksLikeUTF16(c.Head) && slices.Contains(textEndings, c.Ending) {
		return "it holds NUL bytes, as UTF-16 without a byte order mark does; save it as UTF-8"
	}
	return NotADataSet + "; " + MeasureTheJob
}

func looksLikeUTF16(head []byte) bool {
	return len(head) > 3 && (head[0] == 0 && head[2] == 0 || head[1] == 0 && head[3] == 0)
}
