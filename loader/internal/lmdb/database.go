package lmdb

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"
	"sort"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/nametable"
	"github.com/iobound/iobound/loader/internal/store"
)

const (
	magic = 0xbeefc0de
	// metaBytes is the part of pages 0 and 1 that describes the database.
	metaBytes = 152
	// maxPages keeps offsets from overflowing, and maxDepth is LMDB's own limit.
	maxPages = 1 << 46
	maxDepth = 32
	// batchBytes of pages are read at once, and runBytes at most in one request.
	batchBytes = 16 << 20
	runBytes   = 1 << 20
)

// database is an open file, with the branches of its tree in memory.
type database struct {
	path      string
	store     store.Store
	file      store.File
	pageBytes int
	entries   uint64
	// usedBytes leaves out the room that a writer reserved at the file's end.
	usedBytes int64
	leaves    level
}

// level is the pages at one depth of the tree, in the order of their keys.
type level struct {
	numbers []uint64
	// firstKeys has for each page a key that is not above any of its own.
	firstKeys nametable.Table
}

func isStart(head []byte) bool { return len(head) >= 20 && le.Uint32(head[16:]) == magic }

func openDatabase(ctx context.Context, s store.Store, path string, budget *limit.Budget) (*database, error) {
	file, err := s.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	db := &database{path: path, store: s, file: file}
	meta, err := db.readMeta(ctx)
	if err != nil {
		return nil, err
	}
	db.entries = le.Uint64(meta[120:])
	db.usedBytes = int64(min(le.Uint64(meta[136:])+1, db.pages())) * int64(db.pageBytes)
	depth := int(le.Uint16(meta[94:]))
	switch {
	case db.entries == 0:
		return nil, errors.New("the database is empty; write it again, and commit the transaction")
	case depth < 1 || depth > maxDepth:
		return nil, errPage
	}
	db.leaves.numbers = []uint64{le.Uint64(meta[128:])}
	db.leaves.firstKeys.Add("")
	for range depth - 1 {
		db.leaves, err = db.levelBelow(ctx, db.leaves, budget)
		if err != nil {
			return nil, err
		}
	}
	return db, nil
}

// readMeta returns the later of the two meta pages.
func (db *database) readMeta(ctx context.Context) ([]byte, error) {
	reader := store.NewReader(ctx, db.file, store.ReadOptions{})
	first := make([]byte, metaBytes)
	if err := readFull(reader, first, 0); err != nil {
		return nil, err
	}
	if !isStart(first) {
		return nil, errPage
	}
	if version := le.Uint32(first[20:]); version != 1 {
		return nil, fmt.Errorf("unsupported: it has version %d of LMDB's layout; write it again with python-lmdb", version)
	}
	size := le.Uint32(first[40:])
	if size < 512 || size > 64<<10 || bits.OnesCount32(size) != 1 {
		return nil, errPage
	}
	db.pageBytes = int(size)
	second := make([]byte, metaBytes)
	if err := readFull(reader, second, int64(size)); err != nil {
		return nil, err
	}
	switch {
	case !isStart(second):
		return nil, errPage
	case le.Uint64(second[144:]) > le.Uint64(first[144:]):
		return second, nil
	}
	return first, nil
}

func readFull(file io.ReaderAt, p []byte, offset int64) error {
	n, err := file.ReadAt(p, offset)
	switch {
	case n == len(p):
		return nil
	case errors.Is(err, io.EOF):
		return errCut
	}
	return fmt.Errorf("unreadable: %w", err)
}

func (db *database) pages() uint64 { return uint64(db.file.Size()) / uint64(db.pageBytes) }

func (db *database) levelBelow(ctx context.Context, above level, budget *limit.Budget) (level, error) {
	var below level
	err := db.eachNode(ctx, above.numbers, branchPage, func(parent, i int, n node) error {
		key := string(n.key)
		if i == 0 {
			key = above.firstKeys.At(parent)
		}
		below.numbers = append(below.numbers, n.child)
		return errors.Join(budget.Reserve(8), below.firstKeys.AddWithin(key, budget))
	})
	if err != nil {
		return below, err
	}
	// A page that two branches share would multiply the work at each level.
	sorted := slices.Sorted(slices.Values(below.numbers))
	if sorted[len(sorted)-1] >= db.pages() {
		return below, errCut
	}
	if len(slices.Compact(sorted)) < len(below.numbers) {
		return below, errPage
	}
	return below, nil
}

// eachNode visits the nodes of some pages in order, each with the index of its page and its own index there.
func (db *database) eachNode(ctx context.Context, numbers []uint64, kind uint16, visit func(page, i int, n node) error) error {
	batchPages := min(len(numbers), batchBytes/db.pageBytes)
	buffer := make([]byte, batchPages*db.pageBytes)
	for first := 0; first < len(numbers); first += batchPages {
		batch := numbers[first:min(first+batchPages, len(numbers))]
		if err := db.readPages(ctx, batch, buffer); err != nil {
			return err
		}
		for at, number := range batch {
			p := page(buffer[at*db.pageBytes:][:db.pageBytes])
			if err := p.check(number, kind); err != nil {
				return err
			}
			for i := range p.nodes() {
				n, err := p.node(i)
				if err == nil {
					err = visit(first+at, i, n)
				}
				if err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// readPages reads in parallel, and takes neighbouring pages in one request.
func (db *database) readPages(ctx context.Context, numbers []uint64, buffer []byte) error {
	var starts []int
	for i, number := range numbers {
		if number >= db.pages() {
			return errCut
		}
		if i == 0 || number != numbers[i-1]+1 || (i-starts[len(starts)-1])*db.pageBytes >= runBytes {
			starts = append(starts, i)
		}
	}
	failures := make([]error, len(starts))
	starts = append(starts, len(numbers))
	err := store.Parallel(ctx, db.store, len(failures), func(run int) {
		into := buffer[starts[run]*db.pageBytes : starts[run+1]*db.pageBytes]
		failures[run] = readFull(store.NewReader(ctx, db.file, store.ReadOptions{}), into, int64(numbers[starts[run]])*int64(db.pageBytes))
	})
	if failed := slices.IndexFunc(failures, func(err error) bool { return err != nil }); failed >= 0 {
		return failures[failed]
	}
	return err
}

// leafOf returns the place of the leaf that has the key, if any has.
func (db *database) leafOf(key string) extent {
	after := sort.Search(len(db.leaves.numbers), func(i int) bool { return db.leaves.firstKeys.At(i) > key })
	return extent{offset: int64(db.leaves.numbers[max(after-1, 0)]%maxPages) * int64(db.pageBytes), size: uint32(db.pageBytes)}
}

var errNoKey = errors.New("missing: the database has no such key")

// get reads a key's value into the buffer. It takes one request if the value lies in its leaf, and otherwise two.
func (db *database) get(file io.ReaderAt, key string, buffer *[]byte, limits limit.Limits) ([]byte, error) {
	place := db.leafOf(key)
	data, err := db.read(file, place, buffer)
	if err != nil {
		return nil, err
	}
	leaf := page(data)
	if err := leaf.check(uint64(place.offset)/uint64(db.pageBytes), leafPage); err != nil {
		return nil, err
	}
	for i := range leaf.nodes() {
		n, err := leaf.node(i)
		switch {
		case err != nil:
			return nil, err
		case !bytes.Equal(n.key, []byte(key)):
			continue
		}
		if err := limits.Record(int64(n.value.size)); err != nil || n.inline != nil {
			return n.inline, err
		}
		return db.read(file, n.value, buffer)
	}
	return nil, errNoKey
}

func (db *database) read(file io.ReaderAt, e extent, buffer *[]byte) ([]byte, error) {
	if e.end() > db.file.Size() {
		return nil, errCut
	}
	*buffer = slices.Grow((*buffer)[:0], int(e.size))[:e.size]
	return *buffer, readFull(file, *buffer, e.offset)
}
