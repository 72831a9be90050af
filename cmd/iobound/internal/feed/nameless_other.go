//go:build !linux

package feed

import (
	"errors"
	"os"
)

func namelessFile() (*os.File, error) { return nil, errors.New("iobound.Loader needs Linux") }
