package remote

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"
)

// idleConnections keeps one for each read in flight, since a new one costs several round trips.
const idleConnections = 4096

var errStalled = errors.New("the connection stalled")

// meteredTransport puts every request on an account, redirects too, and ends those that stall.
type meteredTransport struct {
	base    *http.Transport
	account *Account
}

func newTransport(base *http.Transport, account *Account) *meteredTransport {
	base.MaxConnsPerHost = 0
	base.MaxIdleConns = idleConnections
	base.MaxIdleConnsPerHost = idleConnections
	// Offsets and sizes are those of the stored bytes.
	base.DisableCompression = true
	// HTTP/2 would put all reads on one connection, whose speed a server limits.
	base.Protocols = &http.Protocols{}
	base.Protocols.SetHTTP1(true)
	if base.TLSClientConfig != nil {
		base.TLSClientConfig.NextProtos = nil
	}
	return &meteredTransport{base: base, account: account}
}

// CloseIdleConnections is what http.Client's method of that name calls.
func (t *meteredTransport) CloseIdleConnections() { t.base.CloseIdleConnections() }

// RoundTrip implements http.RoundTripper.
func (t *meteredTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := t.account.beginRequest(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	stall := time.AfterFunc(Patience.Stall, func() { cancel(errStalled) })
	start := time.Now()
	response, err := t.base.RoundTrip(request.WithContext(t.countResends(ctx, cancel)))
	stall.Stop()
	if err != nil {
		cancel(err)
		return nil, context.Cause(ctx)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		t.account.countAnswer(time.Since(start))
	}
	response.Body = &meteredBody{body: response.Body, length: response.ContentLength, account: t.account, stall: stall, cancel: cancel}
	return response, nil
}

// countResends is for net/http's own retry, which it makes when a connection that was used before drops.
func (t *meteredTransport) countResends(ctx context.Context, cancel context.CancelCauseFunc) context.Context {
	var sent atomic.Bool
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GetConn: func(string) {
		if !sent.Swap(true) {
			return
		}
		if err := t.account.beginRequest(); err != nil {
			cancel(err)
			return
		}
		t.account.countRetry()
	}})
}

type meteredBody struct {
	body io.ReadCloser
	// length is what the server announced and has not been promised to the account. It is negative if unknown.
	length, promised int64
	account          *Account
	stall            *time.Timer
	cancel           context.CancelCauseFunc
}

func (b *meteredBody) Read(p []byte) (int, error) {
	wanted := b.length
	if wanted < 0 {
		wanted = max(0, int64(len(p))-b.promised)
	}
	if err := b.account.promise(wanted); err != nil {
		return 0, err
	}
	b.promised += wanted
	b.length = min(b.length, 0)

	b.stall.Reset(Patience.Stall)
	n, err := b.body.Read(p)
	b.stall.Stop()
	b.account.settle(int64(n), int64(n))
	b.promised -= int64(n)
	return n, err
}

func (b *meteredBody) Close() error {
	err := b.body.Close()
	b.cancel(nil)
	b.account.settle(b.promised, 0)
	b.promised = 0
	return err
}
