package format

import "errors"

// ErrIncomplete is loader.ErrIncomplete.
var ErrIncomplete = errors.New("the data set is incomplete")

// Incomplete returns an error with the same text, which also matches ErrIncomplete.
func Incomplete(err error) error { return incompleteError{err} }

type incompleteError struct{ error }

func (e incompleteError) Unwrap() []error { return []error{e.error, ErrIncomplete} }
