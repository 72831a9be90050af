package remote

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"
)

// outcome is what follows from a fault.
type outcome int

const (
	// fatal ends all reading.
	fatal outcome = iota
	// missing and denied concern one file.
	missing
	denied
	// transient and throttled are tried again.
	transient
	throttled
	// beyondEnd answers a range that starts after the file's last byte.
	beyondEnd
)

// fault is a failed request, in our own words. The errors of net/http, of the SDK and of servers quote URLs,
// keys and signatures, so none of them is ever wrapped or shown.
type fault struct {
	outcome outcome
	text    string
	// retryAfter is how long the server asked us to wait.
	retryAfter time.Duration
}

func faultf(o outcome, format string, args ...any) *fault {
	return &fault{outcome: o, text: fmt.Sprintf(format, args...)}
}

func (f *fault) Error() string { return f.text }

func (f *fault) Is(target error) bool {
	return f.outcome == missing && target == fs.ErrNotExist || f.outcome == denied && target == fs.ErrPermission
}

func hasOutcome(err error, o outcome) bool {
	f, ok := errors.AsType[*fault](err)
	return ok && f.outcome == o
}

// statusFault is for an answer that is no success. ifDenied says what to do about a refusal.
func statusFault(response *http.Response, ifDenied string) *fault {
	code := response.StatusCode
	status := fmt.Sprintf("%d %s", code, http.StatusText(code))
	switch {
	case code == http.StatusNotFound, code == http.StatusGone:
		return faultf(missing, "no such file (%s)", status)
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		return faultf(denied, "access denied (%s); %s", status, ifDenied)
	case code == http.StatusRequestedRangeNotSatisfiable:
		return faultf(beyondEnd, "the file is shorter than it was; run again once nothing writes to it")
	case code == http.StatusTooManyRequests, code == http.StatusServiceUnavailable:
		f := faultf(throttled, "the server is throttling or unavailable (%s)", status)
		if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16); err == nil {
			f.retryAfter = time.Duration(seconds) * time.Second
		}
		return f
	case code == http.StatusRequestTimeout, code >= http.StatusInternalServerError && code != http.StatusNotImplemented:
		return faultf(transient, "the server failed (%s)", status)
	}
	return faultf(fatal, "the server refused the request (%s); check the address", status)
}

// networkFault is for a request that got no answer, or a part of one.
func networkFault(err error) *fault {
	if f, ok := errors.AsType[*fault](err); ok {
		return f
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return faultf(transient, "the host %s was not found", lookup.Name)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return faultf(fatal, "the server's certificate is not trusted; name its authority's file in SSL_CERT_FILE or, for s3://, in AWS_CA_BUNDLE")
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		return faultf(fatal, "the server does not speak https; try http://")
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op != "read" && op.Op != "write" {
		if reason, ok := errors.AsType[syscall.Errno](err); ok {
			return faultf(transient, "no connection to %v (%v)", op.Addr, reason)
		}
	}
	_, isSystemError := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, errStalled):
		return faultf(transient, "the connection stalled for %v", Patience.Stall)
	case isSystemError, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return faultf(transient, "the connection dropped")
	}
	return faultf(transient, "the request got no valid answer")
}
