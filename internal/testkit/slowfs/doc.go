// Package slowfs is storage with a set latency and bandwidth, for tests: a FUSE mount, on Linux.
package slowfs
