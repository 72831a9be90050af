package remote

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/iobound/iobound/internal/address"
)

const (
	maxRedirects = 10
	// maxErrorBytes of an error's page are read, so that its connection can be used again.
	maxErrorBytes = 16 << 10
)

var errNoListing = faultf(denied, "an HTTP server cannot be listed; name its files, as in train-{000..127}.tar, or give an index of its images, or an s3:// address")

// httpServer is a plain web server.
type httpServer struct {
	scheme, host string
	client       *http.Client
	// typed are the user's URLs by key, and keys has them in their order.
	typed map[string]address.URL
	keys  []string
}

func newHTTPServer(u address.URL, account *Account) *httpServer {
	transport := newTransport(&http.Transport{Proxy: http.ProxyFromEnvironment}, account)
	client := &http.Client{Transport: transport, CheckRedirect: checkRedirect}
	return &httpServer{scheme: u.Scheme, host: u.Host, client: client, typed: map[string]address.URL{}}
}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	if len(earlier) >= maxRedirects {
		return faultf(fatal, "the server redirects in a circle; check the address")
	}
	// It would show the next server a signed query.
	next.Header.Del("Referer")
	return nil
}

func (s *httpServer) admit(key string, u address.URL) {
	s.typed[key] = u
	s.keys = append(s.keys, key)
}

// nearest is the key of the user's URL whose secrets go with a file: its own, or the one that starts most like it.
func (s *httpServer) nearest(key string) string {
	if _, ok := s.typed[key]; ok {
		return key
	}
	best, longest := "", -1
	for _, other := range s.keys {
		shared := 0
		for shared < min(len(key), len(other)) && key[shared] == other[shared] {
			shared++
		}
		if shared > longest {
			best, longest = other, shared
		}
	}
	return best
}

func (s *httpServer) newRequest(ctx context.Context, key string, typed address.URL) (*http.Request, error) {
	// A signature covers the path as it was encoded. RawPath is used only if it is a spelling of Path.
	target := url.URL{Scheme: s.scheme, Host: s.host, Path: "/" + key, RawPath: typed.Path, RawQuery: strings.ReplaceAll(typed.Query, " ", "%20")}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, faultf(fatal, "this is no valid address; check its host and port")
	}
	if typed.User != "" {
		name, password, _ := strings.Cut(typed.User, ":")
		request.SetBasicAuth(unescape(name), unescape(password))
	}
	request.Header.Set("User-Agent", "iobound")
	return request, nil
}

func (s *httpServer) get(ctx context.Context, key, byteRange string) (*answer, error) {
	nearest := s.nearest(key)
	request, err := s.newRequest(ctx, key, s.typed[nearest])
	if err != nil {
		return nil, err
	}
	if byteRange != "" {
		request.Header.Set("Range", byteRange)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusPartialContent {
		return &answer{
			body: response.Body, length: response.ContentLength, contentRange: response.Header.Get("Content-Range"),
			isIndex: strings.HasSuffix(response.Request.URL.Path, "/"),
		}, nil
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxErrorBytes) // the status says enough
	f := statusFault(response, "check the user and password, or that the signed address is whole, in quotes and not expired")
	// A signature for one file opens no other, such as the .idx that is looked for beside it.
	if f.outcome == denied && nearest != key && s.typed[nearest].Query != "" && isBeside(key, nearest) {
		f.outcome = missing
	}
	return nil, f
}

// isBeside reports whether two keys differ only in their ending.
func isBeside(key, other string) bool {
	return key[:strings.LastIndex(key, ".")+1] == other[:strings.LastIndex(other, ".")+1] && strings.Contains(key, ".")
}

func (*httpServer) list(context.Context, string, string, int32) (page, error) {
	return page{}, errNoListing
}

func (s *httpServer) close() { s.client.CloseIdleConnections() }
