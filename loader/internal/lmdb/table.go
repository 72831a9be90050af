package lmdb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/nametable"
	"github.com/iobound/iobound/loader/internal/store"
)

// table is the samples of one database, as rows.
type table interface {
	database() *database
	rows() int
	key(row int) string
	// place is where reading the row starts.
	place(row int) extent
	// bytes is the size of all rows.
	bytes() int64
	read(file io.ReaderAt, row int, s *format.Sample) error
}

// bookkeeping matches the keys that writers add beside the samples.
var bookkeeping = regexp.MustCompile(`^(__\w+__|length|num[-_]?[sS]amples|nSamples|label[-_]\d+|.*\.meta)$`)

// listedTable has every key in memory, and so reads a sample in one request. So does training, once the leaves are cached.
type listedTable struct {
	db     *database
	limits limit.Limits
	keys   nametable.Table
	values []extent
	total  int64
}

func listKeys(ctx context.Context, db *database, budget *limit.Budget) (*listedTable, error) {
	t := &listedTable{db: db, limits: budget.Limits}
	var entries uint64
	err := db.eachNode(ctx, db.leaves.numbers, leafPage, func(_, _ int, n node) error {
		entries++
		if mayBeBookkeeping(n.key) && bookkeeping.Match(n.key) {
			return nil
		}
		t.values = append(t.values, n.value)
		t.total += int64(n.value.size)
		return errors.Join(budget.Reserve(16), t.keys.AddWithin(string(n.key), budget))
	})
	switch {
	case err != nil:
		return nil, err
	case entries != db.entries:
		return nil, errPage
	case len(t.values) == 0:
		return nil, errors.New("the database holds no samples; write it again")
	}
	return t, nil
}

// mayBeBookkeeping spares most keys the regular expression.
func mayBeBookkeeping(key []byte) bool {
	return len(key) > 0 && (strings.IndexByte("_ln", key[0]) >= 0 || key[len(key)-1] == 'a')
}

func (t *listedTable) database() *database  { return t.db }
func (t *listedTable) rows() int            { return len(t.values) }
func (t *listedTable) key(row int) string   { return t.keys.At(row) }
func (t *listedTable) place(row int) extent { return t.values[row] }
func (t *listedTable) bytes() int64         { return t.total }

func (t *listedTable) read(file io.ReaderAt, row int, s *format.Sample) error {
	_, err := t.unwrap(file, row, s)
	return err
}

func (t *listedTable) unwrap(file io.ReaderAt, row int, s *format.Sample) (dialect, error) {
	if err := t.limits.Record(int64(t.values[row].size)); err != nil {
		return "", err
	}
	value, err := t.db.read(file, t.values[row], &s.Buffer)
	if err != nil {
		return "", err
	}
	return unwrap(value, s, t.limits)
}

// numberedTable is a scene-text database, whose keys follow from its num-samples. Its small
// images lie in the leaves, so listing the keys would read the whole file.
type numberedTable struct {
	db     *database
	limits limit.Limits
	// prefixes start the keys of a sample's images, and first is the number of the first sample.
	prefixes     []string
	first, count int
}

// findNumbered returns nil for a database of another kind.
func findNumbered(ctx context.Context, db *database, limits limit.Limits) (*numberedTable, error) {
	reader := store.NewReader(ctx, db.file, store.ReadOptions{})
	var buffer []byte
	text, err := db.get(reader, "num-samples", &buffer, limits)
	if errors.Is(err, errNoKey) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	count, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || count < 1 || uint64(count) > db.entries || int64(count) > db.file.Size()/nodeHeaderBytes {
		return nil, fmt.Errorf("corrupt: its num-samples is no count that fits its %s; write it again", human.Count(int(db.entries), "key"))
	}
	// TextZoom has each image at a high and a low resolution.
	for _, prefixes := range [][]string{{"image-"}, {"image_hr-", "image_lr-"}} {
		for first := range 2 {
			t := &numberedTable{db: db, limits: limits, prefixes: prefixes, first: first, count: count}
			if _, err := db.get(reader, t.key(0), &buffer, limits); !errors.Is(err, errNoKey) {
				return t, nil
			}
		}
	}
	return nil, nil
}

func (t *numberedTable) database() *database  { return t.db }
func (t *numberedTable) rows() int            { return t.count }
func (t *numberedTable) key(row int) string   { return t.keyWith(t.prefixes[0], row) }
func (t *numberedTable) place(row int) extent { return t.db.leafOf(t.key(row)) }
func (t *numberedTable) bytes() int64         { return t.db.usedBytes }

func (t *numberedTable) keyWith(prefix string, row int) string {
	return fmt.Sprintf("%s%09d", prefix, t.first+row)
}

func (t *numberedTable) read(file io.ReaderAt, row int, s *format.Sample) (err error) {
	s.Data, err = t.db.get(file, t.key(row), &s.Buffer, t.limits)
	if err != nil {
		return err
	}
	for _, prefix := range t.prefixes[1:] {
		other := s.AddOther()
		other.Name = t.keyWith(prefix, row)
		other.Data, err = t.db.get(file, other.Name, &other.Data, t.limits)
		if err != nil {
			return fmt.Errorf("%w (in %s, which belongs to it)", err, other.Name)
		}
	}
	return nil
}
