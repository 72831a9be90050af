// Package python embeds the Python package iobound, so that the binary needs nothing installed beside PyTorch.
package python

import "embed"

// Sources holds the package's modules, as iobound/NAME.py, and the hook for a traced job, as iobound/trace/NAME.py.
//
//go:embed iobound/*.py iobound/trace/*.py
var Sources embed.FS
