package format

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/iobound/iobound/internal/codec"
)

// NotADataSet starts the message for a file that fits no format.
const NotADataSet = "not a RecordIO file, a tar shard, an imdb.mat, an index of images or an image"

// unsupported names, by their first bytes, the files that may hold images and that no format reads.
var unsupported = map[string]string{
	"PK\x03\x04":       "a zip archive",
	"BZh":              "compressed with bzip2",
	"\xfd7zXZ":         "compressed with xz",
	"7z\xbc\xaf":       "a 7z archive",
	"Rar!":             "a RAR archive",
	"\x1f\x8b":         "compressed with gzip, and holds no tar archive",
	"\x28\xb5\x2f\xfd": "compressed with zstd, and holds no tar archive",
	"PAR1":             "a Parquet file",
	"\x89HDF":          "an HDF5 file that MATLAB did not write",
	"\x93NUMPY":        "a NumPy array",
}

var textEndings = []string{".txt", ".lst", ".csv", ".tsv", ".json", ".yaml"}

// whyUnknown says what a file that fits no format seems to be, and what to do about it.
func (t Table) whyUnknown(c *Candidate) string {
	for magic, what := range unsupported {
		if bytes.HasPrefix(c.Head, []byte(magic)) {
			return "this is " + what + "; unpack its images, and give their folder"
		}
	}
	if len(c.Head) == 0 {
		return "the file is empty; copy or build it again"
	}
	if bytes.HasPrefix(c.Head, []byte(codec.LFSPointer)) {
		return "this is a Git LFS pointer, not the data; run `git lfs pull`"
	}
	for _, f := range t {
		if hint := f.Traits().Hints[c.Ending]; hint != "" {
			return hint
		}
	}
	if looksLikeUTF16(c.Head) && slices.Contains(textEndings, c.Ending) {
		return "it holds NUL bytes, as UTF-16 without a byte order mark does; save it as UTF-8"
	}
	return fmt.Sprintf("%s (it starts with %+q); give one of those, or a folder of images", NotADataSet, c.Head[:min(len(c.Head), 12)])
}

func looksLikeUTF16(head []byte) bool {
	return len(head) > 3 && (head[0] == 0 && head[2] == 0 || head[1] == 0 && head[3] == 0)
}
