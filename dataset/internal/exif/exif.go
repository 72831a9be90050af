// Package exif carries a JPEG's orientation over to a copy that was encoded anew.
package exif

import (
	"bytes"
	"encoding/binary"
	"slices"
)

const (
	markerAPP1 = 0xe1
	markerSOS  = 0xda
	signature  = "Exif\x00\x00"
	// startBytes is the size of the marker that starts a JPEG.
	startBytes     = 2
	orientationTag = 0x112
	entryBytes     = 12
)

// KeepOrientation returns the JPEG recoded, with the original's orientation if that is a JPEG which is not stored upright.
func KeepOrientation(original, recoded []byte) []byte {
	value := orientation(findTIFF(original))
	if value < 2 || value > 8 {
		return recoded
	}
	// This is a big-endian TIFF header, and a directory whose one entry is a single 16-bit number.
	segment := "\xff\xe1\x00\x22" + signature + "MM\x00*\x00\x00\x00\x08" + "\x00\x01" + "\x01\x12\x00\x03\x00\x00\x00\x01"
	const paddingAndEnd = 6
	return slices.Concat(recoded[:startBytes], []byte(segment), []byte{0, byte(value)}, make([]byte, paddingAndEnd), recoded[startBytes:])
}

// findTIFF returns the contents of the EXIF segment, or nil.
func findTIFF(jpeg []byte) []byte {
	if !bytes.HasPrefix(jpeg, []byte("\xff\xd8")) {
		return nil
	}
	for rest := jpeg[startBytes:]; len(rest) >= 4 && rest[0] == 0xff && rest[1] != markerSOS; {
		end := 2 + int(binary.BigEndian.Uint16(rest[2:]))
		if end < 4 || end > len(rest) {
			return nil
		}
		if tiff, found := bytes.CutPrefix(rest[4:end], []byte(signature)); found && rest[1] == markerAPP1 {
			return tiff
		}
		rest = rest[end:]
	}
	return nil
}

// orientation is zero if the first directory has none.
func orientation(tiff []byte) uint16 {
	if len(tiff) < 8 {
		return 0
	}
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	directory := tiff[min(int64(order.Uint32(tiff[4:])), int64(len(tiff)-2)):]
	entries := directory[2:]
	for i := range min(int(order.Uint16(directory)), len(entries)/entryBytes) {
		if entry := entries[i*entryBytes:]; order.Uint16(entry) == orientationTag {
			return order.Uint16(entry[8:])
		}
	}
	return 0
}
