package oncely

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	longestRequest = 5 * time.Second
	longestReply   = 64 << 10 // bytes
)

// A service is one generator's link to the instances. One goroutine uses it at a time.
type service struct {
	settings
	transport *http.Transport
	instances []instance
	current   int // the index of the instance to ask next
	timeout   time.Duration
	receipt   string
	onRevoked func()
}

type instance struct {
	url       string
	notBefore time.Time // from a refusal's retry_ms
}

func newService(urls string, maxWait time.Duration, options []Option) (*service, *Error) {
	s := &service{timeout: longestRequest, onRevoked: func() {},
		settings: settings{maxWait: maxWait, startTimeout: 90 * time.Second, logger: log.Default()}}
	for _, option := range options {
		option(&s.settings)
	}
	if s.maxWait < 0 || s.startTimeout <= 0 {
		return nil, newError("invalid_argument", "the max wait must be 0 or more, and the start timeout more than 0")
	}
	if strings.IndexFunc(s.token, func(c rune) bool { return c < ' ' || c == 0x7f }) >= 0 {
		return nil, newError("invalid_argument", "the token has a control character; trim its line break")
	}
	for i, text := range strings.Split(urls, ",") {
		text = strings.TrimRight(strings.TrimSpace(text), "/")
		u, err := url.Parse(text)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" ||
			strings.ContainsAny(text, "@?#") {
			// The text is not quoted, because it may hold a secret.
			return nil, newError("invalid_argument", "URL %d is not http://HOST[:PORT][/PATH], or that "+
				"with https; give a token with WithToken", i+1)
		}
		s.instances = append(s.instances, instance{url: text})
	}
	// A bare transport follows no redirect and uses no proxy. Requests are seconds apart, so each
	// has its own connection, which cannot have died unnoticed during a pause.
	s.transport = &http.Transport{TLSClientConfig: s.tls, DisableKeepAlives: true,
		MaxResponseHeaderBytes: longestReply}
	return s, nil
}

// post sends one request to the current instance, and reads a reply of status 200 into result.
func (s *service) post(ctx context.Context, path string, members map[string]any, result any) *Error {
	target := &s.instances[s.current]
	var random [16]byte
	if _, err := rand.Read(random[:]); err != nil {
		return newError(unavailable, "the system gives no randomness: %v", err).causedBy(err)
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
		return newError(unavailable, "%s gave no reply: %v", target.url, err).causedBy(err)
	}

	var reply struct {
		Nonce, Receipt, Code, Detail string
		Revoked                      bool
		RetryMs                      int64 `json:"retry_ms"`
	}
	readable := json.Unmarshal(body, &reply) == nil
	if readable && reply.Nonce == nonce {
		if reply.Receipt != "" {
			s.receipt = reply.Receipt
		}
		if reply.Revoked {
			s.onRevoked()
		}
	} else if status == http.StatusOK || reply.Nonce != "" {
		return newError(unavailable, "%s sent a reply that does not answer the request; "+
			"check that it is an Oncely service, and that no proxy caches its replies", target.url)
	}
	if status == http.StatusOK {
		if json.Unmarshal(body, result) != nil {
			return s.malformed()
		}
		return nil
	}
	target.notBefore = time.Now().Add(milliseconds(lesser(reply.RetryMs, 60_000)))
	if reply.Code == "" {
		reply.Code, reply.Detail = unavailable, "this is no reply of an Oncely service; check the URL"
	}
	refusal := newError(reply.Code, "%s answered %d: %s", target.url, status, reply.Detail)
	refusal.status = status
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
	if s.token != "" {
		request.Header.Set("Authorization", "Bearer "+s.token)
	}
	response, err := s.transport.RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(http.MaxBytesReader(nil, response.Body, longestReply))
	return response.StatusCode, body, err
}

func (s *service) malformed() *Error {
	return newError(unavailable, "%s sent a reply with missing or impossible numbers", s.instances[s.current].url)
}
