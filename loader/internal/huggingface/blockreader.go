package huggingface

import (
	"context"
	"io"

	"github.com/iobound/iobound/loader/internal/columnar"
	"github.com/iobound/iobound/loader/internal/packed"
	"github.com/iobound/iobound/loader/internal/store"
)

// blockReader reads the leaves of one block at a time. It opens each only once it is asked for.
type blockReader struct {
	ctx    context.Context
	store  store.Store
	reader *store.Reader
	window packed.Window
	// own is the handle of the current file, unless that keeps one open itself.
	own store.File

	part       part
	first, end int
	contents   io.ReaderAt
	columns    map[int]columnar.Column
}

func newBlockReader(ctx context.Context, s store.Store, options store.ReadOptions) *blockReader {
	return &blockReader{ctx: ctx, store: s, reader: store.NewReader(ctx, nil, options), columns: map[int]columnar.Column{}}
}

// start turns to some rows of a block. With whole, a small block that is read from its start takes one request.
func (b *blockReader) start(p part, first, end int, whole bool) error {
	clear(b.columns)
	if err := b.use(p.file); err != nil {
		return err
	}
	b.part = p
	b.first, b.end = first, end
	b.contents = b.reader
	block := p.file.Blocks[p.block]
	if !whole || p.file.Seekable || block.Length > packed.MaxWindowBytes {
		return nil
	}
	b.window.Reset(b.reader, block.Offset+block.Length, packed.MaxWindowBytes)
	b.contents = &b.window
	_, err := b.window.ReadAt(make([]byte, 1), block.Offset)
	return columnar.Early(err)
}

func (b *blockReader) use(f *file) (err error) {
	if f == b.part.file {
		return nil
	}
	b.close()
	b.reader.File = f.handle
	if f.handle == nil {
		b.own, err = b.store.Open(b.ctx, f.path)
		b.reader.File = b.own
	}
	return err
}

// read is as in columnar.Column. It leaves the cell empty for noLeaf.
func (b *blockReader) read(leaf, row int, cell *columnar.Cell) (err error) {
	cell.Reset()
	if leaf == noLeaf {
		return nil
	}
	column := b.columns[leaf]
	if column == nil {
		if column, err = b.part.file.Open(b.contents, b.part.block, leaf, b.first, b.end); err != nil {
			return err
		}
		b.columns[leaf] = column
	}
	return column.Read(row, cell)
}

func (b *blockReader) close() {
	if b.own != nil {
		_ = b.own.Close() // it was only read
	}
	b.own = nil
	b.part = part{}
}
