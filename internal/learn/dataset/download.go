package dataset

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"syscall"
	"time"
)

var (
	errForbiddenAddress = errors.New("link-local and cloud metadata addresses are refused")
	errRedirects        = fmt.Errorf("the server redirected more than %d times", maxRedirects)
)

// downloader fetches a file into memory, so it needs no writable folder.
type downloader struct {
	maxBytes  int64
	stall     time.Duration
	forbidden func(netip.AddrPort) bool
}

func newDownloader() downloader {
	return downloader{maxBytes: maxDownloadBytes, stall: stallTimeout, forbidden: isForbidden}
}

// isForbidden reports whether the address is link-local, which is where clouds
// serve a node's credentials, or one of the metadata services outside that range.
func isForbidden(target netip.AddrPort) bool {
	address := target.Addr().Unmap().WithZone("")
	if netip.MustParsePrefix("64:ff9b::/96").Contains(address) { // NAT64 carries an IPv4 address.
		address, _ = netip.AddrFromSlice(address.AsSlice()[12:])
	}
	switch address.String() {
	case "fd00:ec2::254", "fd00:ec2::23", "fd20:ce::254", "100.100.100.200": // AWS, EKS, Google Cloud, Alibaba Cloud
		return true
	}
	return address.IsLinkLocalUnicast() || address.IsLinkLocalMulticast()
}

// publicURL drops the parts of a URL that may hold a secret.
func publicURL(rawURL string) string {
	u, err := url.Parse(rawURL)
	if err != nil || u.Host == "" {
		return "url"
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

// fetch returns the file at the URL if it has the checksum. No error repeats
// what the server sent, since it may be one that only this pod can reach.
func (d downloader) fetch(ctx context.Context, rawURL, checksum string) ([]byte, error) {
	want, err := hex.DecodeString(checksum)
	if err != nil || len(want) != sha256.Size {
		return nil, errors.New("a url needs sha256, the file's checksum in 64 hexadecimal digits")
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, rawURL, nil)
	if err != nil || request.URL.Host == "" || (request.URL.Scheme != "http" && request.URL.Scheme != "https") {
		return nil, errors.New("this is not a valid http or https URL")
	}
	watchdog := time.AfterFunc(d.stall, func() { cancel(fmt.Errorf("the server sent nothing for %s", d.stall)) })
	defer watchdog.Stop()

	response, err := d.client().Do(request)
	if err != nil {
		return nil, transferError(ctx, err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	errTooLong := fmt.Errorf("the download is over the limit of %d MiB: put the file on a volume", d.maxBytes>>20)
	if response.ContentLength > d.maxBytes {
		return nil, errTooLong
	}
	content, err := io.ReadAll(io.LimitReader(readerFunc(func(p []byte) (int, error) {
		watchdog.Reset(d.stall)
		return response.Body.Read(p)
	}), d.maxBytes+1))
	if err != nil {
		return nil, transferError(ctx, err)
	}
	if int64(len(content)) > d.maxBytes {
		return nil, errTooLong
	}
	if got := sha256.Sum256(content); !bytes.Equal(got[:], want) {
		return nil, errors.New("the download does not match sha256: compare it with the output of sha256sum for the file")
	}
	return content, nil
}

// client checks each address as it is dialled, after name resolution and any
// redirect. It uses no proxy, which would dial out of sight of that check.
func (d downloader) client() *http.Client {
	dialer := &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		if target, err := netip.ParseAddrPort(address); err != nil || d.forbidden(target) {
			return errForbiddenAddress
		}
		return nil
	}}
	return &http.Client{
		// Without transparent decompression, the checksum covers the file as it is stored.
		Transport: &http.Transport{DialContext: dialer.DialContext, DisableCompression: true, DisableKeepAlives: true},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if len(via) > maxRedirects {
				return errRedirects
			}
			next.Header.Del("Referer") // It would hand the query to the next server.
			return nil
		},
	}
}

// transferError keeps only the causes that are known to quote neither a URL nor a response.
func transferError(ctx context.Context, err error) error {
	var networkErr *net.OpError
	var certificateErr *tls.CertificateVerificationError
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.As(err, &networkErr):
		return networkErr
	case errors.As(err, &certificateErr):
		return certificateErr
	case errors.Is(err, errRedirects):
		return errRedirects
	case errors.Is(err, http.ErrSchemeMismatch):
		return http.ErrSchemeMismatch
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the server closed the connection before the end of the file")
	default:
		return errors.New("the server's answer is not valid HTTP, or redirects to an invalid URL")
	}
}

type readerFunc func(p []byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
