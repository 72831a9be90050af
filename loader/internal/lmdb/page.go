package lmdb

import (
	"encoding/binary"
	"errors"
)

// The layout of LMDB 0.9 on 64-bit, little-endian machines.
const (
	pageHeaderBytes = 16
	nodeHeaderBytes = 8

	branchPage = 1
	leafPage   = 2

	// A leaf's node has its value on pages of its own, or is a named database, or has several values.
	bigValue   = 1
	subTree    = 2
	duplicates = 4
)

var (
	le = binary.LittleEndian

	errPage  = errors.New("corrupt: a page of the database is damaged; copy or write it again")
	errCut   = errors.New("truncated: the file ends before the database does; copy or write it again")
	errNamed = errors.New("unsupported: it has named databases or several values per key")
)

// page is a branch or a leaf of the B+ tree.
type page []byte

// node is an entry of a page. In a branch it has a child, and in a leaf a value.
type node struct {
	key   []byte
	child uint64
	value extent
	// inline is the value, if that lies in the leaf.
	inline []byte
}

// extent is some bytes of the file.
type extent struct {
	offset int64
	size   uint32
}

func (e extent) end() int64 { return e.offset + int64(e.size) }

// check fails unless the page has the number and the kind, and room for its nodes' offsets.
func (p page) check(number uint64, kind uint16) error {
	lower := int(le.Uint16(p[12:]))
	if le.Uint64(p) != number || le.Uint16(p[10:])&(branchPage|leafPage) != kind || lower < pageHeaderBytes+2 || lower > len(p) {
		return errPage
	}
	return nil
}

func (p page) nodes() int { return (int(le.Uint16(p[12:])) - pageHeaderBytes) / 2 }

// node is for a page that has been checked.
func (p page) node(i int) (node, error) {
	at := int(le.Uint16(p[pageHeaderBytes+2*i:]))
	if at+nodeHeaderBytes > len(p) {
		return node{}, errPage
	}
	size := le.Uint32(p[at:])
	flags := le.Uint16(p[at+4:])
	dataAt := at + nodeHeaderBytes + int(le.Uint16(p[at+6:]))
	if dataAt > len(p) {
		return node{}, errPage
	}
	n := node{key: p[at+nodeHeaderBytes : dataAt]}
	data := p[dataAt:]
	switch {
	case le.Uint16(p[10:])&branchPage != 0:
		n.child = uint64(size) | uint64(flags)<<32
	case flags&(subTree|duplicates) != 0:
		return n, errNamed
	case flags&bigValue != 0 && len(data) >= 8 && le.Uint64(data) < maxPages:
		n.value = extent{offset: int64(le.Uint64(data))*int64(len(p)) + pageHeaderBytes, size: size}
	case flags&bigValue == 0 && int64(size) <= int64(len(data)):
		n.value = extent{offset: int64(le.Uint64(p))*int64(len(p)) + int64(dataAt), size: size}
		n.inline = data[:size]
	default:
		return n, errPage
	}
	return n, nil
}
