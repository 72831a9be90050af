// Package pickles reads Python's pickles within the limits on input. Nothing in a pickle is
// executed: every class and function that it names becomes an inert Object.
package pickles

import (
	"bufio"
	"fmt"
	"io"

	"github.com/nlpodyssey/gopickle/pickle"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/internal/limit"
)

// Object stands for any global, and for whatever calling one would have made.
type Object struct {
	// name is the global's, without its module.
	name  string
	args  []any
	state any
}

// Call implements gopickle's Callable.
func (o *Object) Call(args ...any) (any, error) { return &Object{name: o.name, args: args}, nil }

// PyNew implements gopickle's PyNewable.
func (o *Object) PyNew(args ...any) (any, error) { return o.Call(args...) }

// Set implements gopickle's DictSetter.
func (*Object) Set(_, _ any) {}

// Append implements gopickle's ListAppender.
func (*Object) Append(any) {}

// PySetState implements gopickle's PyStateSettable.
func (o *Object) PySetState(state any) error {
	o.state = state
	return nil
}

// IsStart reports whether data starts as a pickle of protocol 2 or later does.
func IsStart(data []byte) bool {
	return len(data) > 2 && data[0] == 0x80 && data[1] >= 2 && data[1] <= 5
}

// Load returns a pickle's value, in gopickle's types.
func Load(from io.ReaderAt, size int64, budget *limit.Budget) (any, error) {
	return load(from, size, budget, nil)
}

func load(from io.ReaderAt, size int64, budget *limit.Budget, nextBuffer func() (any, error)) (value any, err error) {
	if err := check(io.NewSectionReader(from, 0, size), size, budget); err != nil {
		return nil, err
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil {
			err = fmt.Errorf("the pickle cannot be read (%s)", human.Clip(human.Plain(err.Error()), 200))
		}
	}()
	u := pickle.NewUnpickler(bufio.NewReaderSize(io.NewSectionReader(from, 0, size), bufferBytes(size)))
	u.FindClass = func(_, name string) (any, error) { return &Object{name: name}, nil }
	u.NextBuffer = nextBuffer
	return u.Load()
}

// bufferBytes is small for a small pickle, since a database has one for each image.
func bufferBytes(size int64) int { return int(min(max(size/16, 64), 64<<10)) }
