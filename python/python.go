// Package python embeds the Python package iobound, so that the binary needs nothing installed beside PyTorch.
package python

import "embed"

// Sources holds the package's modules, as iobound/NAME.py.
//
//go:embed iobound/*.py
var Sources embed.FS
