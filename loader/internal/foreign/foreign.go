// Package foreign recognises the data sets that iobound has no reader for, so that each is refused
// by its name, and is not mistaken for a list, a cache or an archive of images.
package foreign

import (
	"archive/tar"
	"bytes"
	"encoding/binary"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/iobound/iobound/loader/internal/pickles"
)

// File is what is known of a file.
type File struct {
	Path string
	// Head is its first few kilobytes.
	Head []byte
	Size int64
}

const (
	mds     = "a data set in MosaicML's MDS format"
	litData = "a data set in LitData's format"
	cifar   = "the CIFAR data set"
	// cifarImageBytes is a 32x32 RGB image. A binary batch has one or two bytes of label before each.
	cifarImageBytes = 3072
)

var (
	mdsShard     = regexp.MustCompile(`\.mds(\.(zstd?|gz|bz2|br|snappy))?$`)
	mdsIndex     = regexp.MustCompile(`(?s)^\s*\{.*"shards"\s*:\s*\[.*("column_encodings"|"format"\s*:\s*"mds")`)
	litDataChunk = regexp.MustCompile(`^chunk-\d+-\d+(\.\w+)?\.bin$`)
	litDataIndex = regexp.MustCompile(`(?s)^\s*\{.*"chunks"\s*:\s*\[.*"chunk_bytes"`)
	cifarBinary  = regexp.MustCompile(`^(data_batch_\d|test_batch|train|test)\.bin$`)
	cifarPickle  = regexp.MustCompile(`^(data_batch_\d|test_batch|batches\.meta)$`)
	cifarKeys    = regexp.MustCompile(`batch_label|num_cases_per_batch|fine_label|(?s)filenames.*_s_\d{6}\.png`)
	cifarFolder  = regexp.MustCompile(`^(\./)?cifar-(10-batches-(py|bin|mat)|100-(python|binary|matlab))(/|$)`)
)

// Name says what a file is, or returns "" if it is nothing that this package knows.
func Name(f File) string {
	for _, name := range []func(File) string{byContent, byName, pickleName, zipName, archiveName} {
		if what := name(f); what != "" {
			return what
		}
	}
	return ""
}

func byContent(f File) string {
	isJSON := filepath.Ext(f.Path) == ".json"
	switch {
	case bytes.HasPrefix(f.Head, []byte("\x93NUMPY")):
		return "a NumPy array"
	case isJSON && mdsIndex.Match(f.Head):
		return mds
	case isJSON && litDataIndex.Match(f.Head):
		return litData
	case idxBytes(f.Head) == f.Size && f.Size > 0:
		return idx
	}
	return ""
}

// byName is for the formats without a signature at their start.
func byName(f File) string {
	name := strings.ToLower(filepath.Base(f.Path))
	ending := filepath.Ext(name)
	switch {
	case mdsShard.MatchString(name):
		return mds
	case litDataChunk.MatchString(name):
		return litData
	case ending == ".beton" || ending == ".ffcv":
		return "a data set in FFCV's format"
	case ending == ".lance" || ending == ".manifest" && filepath.Base(filepath.Dir(f.Path)) == "_versions":
		return "a Lance data set"
	case cifarBinary.MatchString(name) && f.Size > 0 && (f.Size%(cifarImageBytes+1) == 0 || f.Size%(cifarImageBytes+2) == 0):
		return "a binary batch of " + cifar
	}
	return ""
}

// pickleName leaves out a pickled list, which may be a cache that names image files.
func pickleName(f File) string {
	const frameOpcode, frameBytes = 0x95, 9
	if !pickles.IsStart(f.Head) {
		return ""
	}
	opcodes := f.Head[2:]
	if opcodes[0] == frameOpcode {
		opcodes = opcodes[min(frameBytes, len(opcodes)):]
	}
	switch {
	// These start a dict, an object, text or a number. A TFRecord's length may look like a pickle's start.
	case len(opcodes) == 0 || !strings.ContainsRune("}cUXCB", rune(opcodes[0])) && opcodes[0] != 0x8c && opcodes[0] != 0x8a:
		return ""
	case cifarPickle.MatchString(filepath.Base(f.Path)) || cifarKeys.Match(f.Head):
		return "a pickled batch of " + cifar
	case bytes.Contains(f.Head, []byte("numpy")):
		return "a Python pickle of NumPy arrays"
	}
	return "a Python pickle"
}

// zipName goes by the first member.
func zipName(f File) string {
	const nameAt = 30
	if !bytes.HasPrefix(f.Head, []byte("PK\x03\x04")) || len(f.Head) < nameAt {
		return ""
	}
	member := string(f.Head[nameAt:min(nameAt+int(binary.LittleEndian.Uint16(f.Head[26:])), len(f.Head))])
	switch {
	// A zip of images may start with their labels.
	case strings.EqualFold(filepath.Ext(f.Path), ".zip"):
		return ""
	case strings.HasSuffix(member, ".npy"):
		return "an archive of NumPy arrays"
	case strings.HasSuffix(member, "/data.pkl"):
		return "a file of PyTorch tensors"
	}
	return ""
}

// archiveName looks into a gzip file or a tar archive.
func archiveName(f File) string {
	// These reach past an extended header.
	const startBytes = 2048
	start := f.Head
	if bytes.HasPrefix(f.Head, []byte("\x1f\x8b")) {
		inflater, err := gzip.NewReader(bytes.NewReader(f.Head))
		if err != nil {
			return ""
		}
		start, _ = io.ReadAll(io.LimitReader(inflater, startBytes)) // the head ends within the stream
		if idxBytes(start) > 0 {
			return idx
		}
	}
	if !bytes.Contains(start, []byte("cifar-")) {
		return ""
	}
	if header, err := tar.NewReader(bytes.NewReader(start)).Next(); err == nil && cifarFolder.MatchString(header.Name) {
		return "an archive of the batches of " + cifar
	}
	return ""
}

const idx = "an array in MNIST's IDX format"

// idxBytes returns the size that an IDX file of bytes states, or zero if head is not the start of one.
func idxBytes(head []byte) int64 {
	const maxDimensions = 4
	if len(head) < 4 || !bytes.HasPrefix(head, []byte{0, 0, 8}) || head[3] == 0 || head[3] > maxDimensions {
		return 0
	}
	headerBytes := 4 + 4*int(head[3])
	if len(head) < headerBytes {
		return 0
	}
	elements := int64(1)
	for at := 4; at < headerBytes; at += 4 {
		elements *= int64(binary.BigEndian.Uint32(head[at:]))
	}
	return int64(headerBytes) + elements
}
