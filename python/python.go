// Package python embeds the Python package iobound, so that the binary needs nothing installed beside PyTorch.
package python

import "embed"

// Sources holds the package's modules, as iobound/NAME.py, the Loader, and the hook for a traced job, in iobound/trace.
//
//go:embed iobound/*.py iobound/loader/*.py iobound/trace/*.py
var Sources embed.FS
