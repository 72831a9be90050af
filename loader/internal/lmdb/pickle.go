package lmdb

import (
	"fmt"

	"github.com/nlpodyssey/gopickle/types"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/pickles"
)

func unpickle(value []byte, s *format.Sample, limits limit.Limits) error {
	budget := &limit.Budget{Limits: limits}
	top, err := pickles.LoadBytes(value, budget)
	switch {
	case limit.Passed(err):
		return fmt.Errorf("too large: %w", err)
	case err != nil:
		return fmt.Errorf("corrupt: %w", err)
	}
	// A pickle can name one large value many times, and each would be copied.
	r := pickleReader{bytesLeft: 4 * len(value), itemsLeft: maxItems}
	var items record
	if dict, ok := top.(*types.Dict); ok {
		for _, entry := range *dict {
			key, _ := entry.Key.(string)
			items = append(items, r.items(key, entry.Value)...)
		}
	} else if list, ok := asList(top); ok {
		for _, value := range list {
			items = append(items, r.items("", value)...)
		}
	} else {
		items = r.items("", top)
	}
	if r.spent() {
		return errNoImage
	}
	return items.fill(s)
}

func asList(value any) ([]any, bool) {
	switch v := value.(type) {
	case *types.Tuple:
		return *v, true
	case *types.List:
		return *v, true
	}
	return nil, false
}

// pickleReader turns values into items, within a bound on the work.
type pickleReader struct{ bytesLeft, itemsLeft int }

func (r *pickleReader) spent() bool { return r.bytesLeft < 0 || r.itemsLeft < 0 }

func (r *pickleReader) items(key string, value any) []item {
	if r.spent() || len(key) > maxItems {
		return nil
	}
	list, ok := asList(value)
	if !ok || len(list) > maxItems/2 {
		return []item{r.item(key, value)}
	}
	var items []item
	for i := 0; i < len(list) && !r.spent(); i++ {
		items = append(items, r.item(key, list[i]))
	}
	return joinList(key, items)
}

func (r *pickleReader) item(key string, value any) item {
	it := item{key: key}
	if number, ok := pickles.AsNumber(value); ok {
		it.numbers = []float64{number}
	} else if data, ok := pickles.AsBytes(value); ok {
		it.data = data
	} else if array, ok := pickles.AsArray(value); ok && array.Type == "u1" {
		it.data = array.Bytes()
		it.shape = pixelShape(array.Shape, len(it.data))
	} else {
		it.opaque = value != nil
	}
	r.bytesLeft -= len(it.data)
	r.itemsLeft--
	return it
}

// pixelShape returns the channels, height and width of an array of rows of grey or RGB pixels, or else zeros.
func pixelShape(shape []int, bytes int) [3]int {
	if len(shape) == 2 {
		shape = []int{shape[0], shape[1], 1}
	}
	// OpenCV's encoder gives an image file as one column.
	if len(shape) != 3 || shape[2] != 1 && shape[2] != 3 || min(shape[0], shape[1]) < 2 || max(shape[0], shape[1]) > 1<<20 || shape[0]*shape[1]*shape[2] != bytes {
		return [3]int{}
	}
	return [3]int{shape[2], shape[0], shape[1]}
}
