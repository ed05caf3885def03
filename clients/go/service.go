package oncely

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"
)

const (
	longestRequest = 5 * time.Second
	longestReply   = 64 << 10 // bytes
)

// A service is one generator's link to the instances. One goroutine uses it at a time.
type service struct {
	settings
	instances []instance
	current   int // the index of the instance to ask next
	timeout   time.Duration
	receipt   string
}

type instance struct {
	url       string
	notBefore time.Time // from a refusal's retry_ms
}

func newService(urls string, options []Option) (*service, *Error) {
	s := &service{timeout: longestRequest,
		settings: settings{maxWait: time.Second, startTimeout: 90 * time.Second, logger: log.Default()}}
	for _, option := range options {
		option(&s.settings)
	}
	if s.maxWait < 0 || s.startTimeout <= 0 {
		return nil, newError(CodeInvalidArgument, "the max wait must be 0 or more, and the start timeout more than 0")
	}
	if s.token != nil && (*s.token == "" || strings.IndexFunc(*s.token, unicode.IsControl) >= 0) {
		return nil, newError(CodeInvalidArgument, "the token is empty or has a control character; "+
			"give the service's token, or leave WithToken out")
	}
	for i, text := range strings.Split(urls, ",") {
		text = strings.TrimRight(strings.TrimSpace(text), "/")
		// No message quotes the text, because it may hold a secret.
		u, err := url.Parse(text)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
			return nil, newError(CodeInvalidArgument, "URL %d must be http[s]://HOST[:PORT][/PATH]; "+
				"each URL needs its scheme, and oncely:// is written http:// here", i+1)
		}
		if strings.ContainsAny(text, "@?#") {
			return nil, newError(CodeInvalidArgument, "URL %d must have no @, ? or #; use WithToken and WithTLS", i+1)
		}
		if s.tls != nil && u.Scheme == "http" {
			return nil, newError(CodeInvalidArgument, "URL %d is http://, which would not use WithTLS; "+
				"write https://, or leave that option out", i+1)
		}
		s.instances = append(s.instances, instance{url: text})
	}
	return s, nil
}

// post sends one request to the current instance, and reads a reply of status 200 into result.
func (s *service) post(ctx context.Context, path string, members map[string]any, result any) *Error {
	target := &s.instances[s.current]
	var random [16]byte
	if _, err := rand.Read(random[:]); err != nil {
		return newError(CodeRegistryUnavailable, "the system gives no randomness: %v", err).causedBy(err)
	}
	nonce := hex.EncodeToString(random[:])
	members["nonce"], members["wait_ms"] = nonce, s.timeout.Milliseconds()
	for name, text := range map[string]string{"receipt": s.receipt, "namespace": s.namespace} {
		if text != "" {
			members[name] = text
		}
	}
	status, body, err := s.exchange(ctx, target.url+path, members)
	if err != nil {
		return newError(CodeRegistryUnavailable, "%s gave no reply: %v", target.url, err).causedBy(err)
	}

	var reply struct {
		Nonce, Receipt, Code, Detail string
		Revoked                      bool
		RetryMs                      int64 `json:"retry_ms"`
	}
	ours := json.Unmarshal(body, &reply) == nil && reply.Nonce == nonce
	if ours {
		if reply.Receipt != "" {
			s.receipt = reply.Receipt
		}
		target.notBefore = time.Now().Add(milliseconds(lesser(reply.RetryMs, 60_000)))
	} else if status == http.StatusOK || reply.Nonce != "" {
		return newError(CodeRegistryUnavailable, "%s sent a reply that does not answer the request; "+
			"check that it is an Oncely service, and that no proxy caches its replies", target.url)
	}
	if status == http.StatusOK {
		if json.Unmarshal(body, result) != nil {
			return s.malformed()
		}
		return nil
	}
	if reply.Code == "" {
		reply.Code, reply.Detail = CodeRegistryUnavailable, "this is no reply of an Oncely service; check the URL"
	}
	switch {
	case status == http.StatusUnauthorized && s.token == nil:
		reply.Detail = "it needs a token; give that with WithToken"
	case status == http.StatusUnauthorized:
		reply.Detail = "the token that WithToken gave is wrong"
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		reply.Detail = "the URL's path is wrong, or the service's release is too old for clients"
	}
	refusal := newError(reply.Code, "%s answered %d: %s", target.url, status, reply.Detail)
	refusal.status, refusal.revoked = status, ours && reply.Revoked
	return refusal
}

func (s *service) exchange(ctx context.Context, url string, members map[string]any) (int, []byte, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	body, err := json.Marshal(members)
	if err != nil {
		return 0, nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if s.token != nil {
		request.Header.Set("Authorization", "Bearer "+*s.token)
	}
	// A bare transport follows no redirect and uses no proxy. Each request has its own connection,
	// which cannot have died unnoticed during a pause. Connecting needs timeouts of its own, because
	// newer releases of Go let it outlive the request.
	transport := &http.Transport{TLSClientConfig: s.tls, DisableKeepAlives: true, MaxResponseHeaderBytes: longestReply,
		DialContext: (&net.Dialer{Timeout: s.timeout}).DialContext, TLSHandshakeTimeout: s.timeout}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(http.MaxBytesReader(nil, response.Body, longestReply))
	return response.StatusCode, body, err
}

func (s *service) malformed() *Error {
	return newError(CodeRegistryUnavailable, "%s sent a reply with missing or impossible numbers", s.instances[s.current].url)
}
