// Package remote is the store of S3 buckets and HTTP servers.
//
// Formats treat a URL as a path. They never see its user, password or query, which the Client keeps, and
// they may clean or join it: "s3:/bucket/a/../b" is "s3://bucket/b".
package remote

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"path"
	"strings"
	"sync/atomic"

	"github.com/iobound/iobound/internal/address"
)

// The default caps cost under three US dollars where the data leaves a large cloud.
const (
	defaultMaxRequests = 1_000_000
	defaultMaxBytes    = 25_000_000_000
)

// service is one bucket or one HTTP server. Each call is one attempt, whose error is a fault or one of the network.
type service interface {
	// get asks for a file, or for the part of it that the value of a Range header names.
	get(ctx context.Context, key, byteRange string) (*answer, error)
	// list returns one page of the names that start with a prefix, up to their next slash.
	list(ctx context.Context, prefix, token string, most int32) (page, error)
	close()
}

// answer is the start of a successful get.
type answer struct {
	body io.ReadCloser
	// length is the body's, or negative if unknown. contentRange is empty if the body is the whole file.
	length       int64
	contentRange string
	// version changes with the file's content, where the service promises that.
	version string
	// isIndex is set if a server shows a page for a folder.
	isIndex bool
}

type page struct {
	// sizes has the files by key. A folder's key ends in a slash.
	sizes   map[string]int64
	folders []string
	// next is the following page's token, if there is one.
	next string
}

// Client reaches the buckets and servers that a user named, and no other: a URL within a data file causes no request.
type Client struct {
	account  *Account
	services map[string]service
	// successes counts requests, to tell a lost server from an unlucky request.
	successes atomic.Int64
}

// NewClient takes the default for a cap that is zero.
func NewClient(maxRequests, maxBytes int64) *Client {
	caps := Traffic{MaxRequests: cmp.Or(maxRequests, defaultMaxRequests), MaxBytes: cmp.Or(maxBytes, defaultMaxBytes)}
	return &Client{account: &Account{traffic: caps, watchers: map[*context.CancelCauseFunc]struct{}{}}, services: map[string]service{}}
}

// Account is that of all the client's stores.
func (c *Client) Account() *Account { return c.account }

// Admit lets the client reach a URL's bucket or server, and returns the path by which formats know the URL.
// It comes before any reading.
func (c *Client) Admit(ctx context.Context, typed string) (string, error) {
	u := address.Parse(typed)
	switch {
	case u.Host == "" || strings.ContainsAny(u.Host, "{*? "):
		return "", fmt.Errorf("%s: one bucket or host must follow the //, as in s3://bucket/train", u)
	case u.Scheme == "s3":
		return u.String(), c.admitBucket(ctx, u)
	}
	server, known := c.services[u.Origin()].(*httpServer)
	if !known {
		server = newHTTPServer(u, c.account)
		c.services[u.Origin()] = server
	}
	// Formats add the names of an index to a path as they are, so the path must not be encoded either.
	plain := u.Origin() + unescape(u.Path)
	server.admit(locate(plain).key, u)
	return plain, nil
}

func (c *Client) admitBucket(ctx context.Context, u address.URL) error {
	if u.User != "" || u.Query != "" {
		return fmt.Errorf("%s: an s3:// address takes no keys and no query; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give a signed https:// address", u)
	}
	if c.services[u.Origin()] != nil {
		return nil
	}
	b, err := newBucket(ctx, u.Host, c.account)
	if err != nil {
		return fmt.Errorf("%s: %w", u, err)
	}
	c.services[u.Origin()] = b
	return nil
}

// unescape leaves text with a stray % as it is.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// location is a file or a folder of a service. The key has no slash at its start.
type location struct{ origin, key string }

// locate keeps a double slash, which is part of an S3 key.
func locate(name string) location {
	scheme, rest, _ := strings.Cut(name, ":/")
	host, key, _ := strings.Cut(strings.TrimPrefix(rest, "/"), "/")
	if within := "/" + key + "/"; strings.Contains(within, "/./") || strings.Contains(within, "/../") {
		isFolder := strings.HasSuffix(key, "/")
		key = path.Clean(within)[1:]
		if isFolder && key != "" {
			key += "/"
		}
	}
	return location{origin: scheme + "://" + host, key: key}
}

func (l location) String() string { return l.origin + "/" + l.key }

func (l location) withKey(key string) location { return location{origin: l.origin, key: key} }

func (l location) namesFolder() bool { return l.key == "" || strings.HasSuffix(l.key, "/") }

// service is nil for a bucket or a server that the user did not name.
func (c *Client) service(at location) service { return c.services[at.origin] }

func (c *Client) closeIdleConnections() {
	for _, s := range c.services {
		s.close()
	}
}
