package im2rec

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"github.com/iobound/iobound/internal/human"
)

const (
	magic      = "\x0a\x23\xd7\xce"
	lengthBits = 29
	// MaxPayload leaves room for the header and the labels within a frame's length.
	MaxPayload = 1<<lengthBits - 1<<24
)

// The kinds of frame.
const (
	wholeRecord = iota
	firstPart
	middlePart
	lastPart
)

// Record is an encoded image with its label.
type Record struct {
	ID      int
	Name    string
	Label   []float64
	Payload []byte
}

// listLine is the record's line in the .lst.
func (r Record) listLine() string {
	fields := []string{strconv.Itoa(r.ID)}
	for _, value := range r.Label {
		fields = append(fields, formatLabel(float32(value)))
	}
	fields = append(fields, human.Plain(r.Name))
	return strings.Join(fields, "\t") + "\n"
}

// formatLabel writes im2rec's six decimals, and more only where those would change the label.
func formatLabel(value float32) string {
	text := strconv.FormatFloat(float64(value), 'f', 6, 32)
	parsed, _ := strconv.ParseFloat(text, 32)
	if float32(parsed) != value {
		return strconv.FormatFloat(float64(value), 'f', -1, 32)
	}
	return text
}

// header is MXNet's IRHeader. A label of one value lies in it, and a longer one follows it.
func (r Record) header() []byte {
	scalar, vector := float32(0), r.Label
	if len(r.Label) == 1 {
		scalar, vector = float32(r.Label[0]), nil
	}
	order := binary.LittleEndian
	h := order.AppendUint32(nil, uint32(len(vector)))
	h = order.AppendUint32(h, math.Float32bits(scalar))
	h = order.AppendUint64(h, uint64(r.ID))
	h = order.AppendUint64(h, 0) // the second id, which im2rec does not use
	for _, value := range vector {
		h = order.AppendUint32(h, math.Float32bits(float32(value)))
	}
	return h
}

// frames cuts a record wherever the magic lies in it at a multiple of 4, so that a reader can find records by the magic.
func frames(record []byte) []byte {
	var out []byte
	start := 0
	kind, finalKind := firstPart, wholeRecord
	for at := 0; at+len(magic) <= len(record); at += 4 {
		if string(record[at:at+len(magic)]) == magic {
			out = appendFrame(out, kind, record[start:at])
			start = at + len(magic)
			kind, finalKind = middlePart, lastPart
		}
	}
	return appendFrame(out, finalKind, record[start:])
}

func appendFrame(out []byte, kind int, part []byte) []byte {
	out = append(out, magic...)
	out = binary.LittleEndian.AppendUint32(out, uint32(kind<<lengthBits|len(part)))
	out = append(out, part...)
	padding := -len(part) & 3
	return append(out, make([]byte, padding)...)
}
