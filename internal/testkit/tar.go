package testkit

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"time"

	"github.com/klauspost/compress/zstd"
)

// Member is a file for Tar.
type Member struct {
	Name string
	Data []byte
}

// Tar gives each member an extended header, as Python's tarfile does.
func Tar(members ...Member) []byte {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, m := range members {
		_ = w.WriteHeader(&tar.Header{Name: m.Name, Size: int64(len(m.Data)), Mode: 0o444, ModTime: time.Unix(1, 5), Format: tar.FormatPAX})
		_, _ = w.Write(m.Data)
	}
	_ = w.Close()
	return archive.Bytes()
}

// Compress takes "gzip", "zstd" or "plain".
func Compress(data []byte, how string) []byte {
	var packed bytes.Buffer
	switch how {
	case "gzip":
		w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
		_, _ = w.Write(data)
		_ = w.Close()
	case "zstd":
		w, _ := zstd.NewWriter(&packed)
		_, _ = w.Write(data)
		_ = w.Close()
	default:
		return data
	}
	return packed.Bytes()
}
