package oncely

import (
	"crypto/tls"
	"log"
	"strings"
	"time"
)

// An Option changes a default of Open or OpenTickets.
type Option func(*settings)

type settings struct {
	token                 *string
	label, namespace      string
	tls                   *tls.Config
	maxWait, startTimeout time.Duration
	logger                *log.Logger
}

// WithToken gives the service's token. White space around it is dropped, and it must not be empty.
func WithToken(token string) Option {
	token = strings.TrimSpace(token)
	return func(s *settings) { s.token = &token }
}

// WithTLS replaces the system's authorities and other defaults. Every URL must then be https.
func WithTLS(config *tls.Config) Option { return func(s *settings) { s.tls = config.Clone() } }

// WithLabel gives a name of up to 100 bytes, which operators see beside a Snowflake's node.
func WithLabel(label string) Option { return func(s *settings) { s.label = label } }

// WithNamespace makes an instance refuse unless it serves the namespace of that name.
func WithNamespace(name string) Option { return func(s *settings) { s.namespace = name } }

// WithMaxWait bounds the wait for one Snowflake ID. The default is 1 s.
func WithMaxWait(wait time.Duration) Option { return func(s *settings) { s.maxWait = wait } }

// WithStartTimeout bounds the opening, as its context also does. The default is 90 s.
func WithStartTimeout(wait time.Duration) Option { return func(s *settings) { s.startTimeout = wait } }

// WithLogger names the logger that hears when requests start to fail and when they work again.
// The default is log.Default(). With nil, nothing is logged.
func WithLogger(logger *log.Logger) Option { return func(s *settings) { s.logger = logger } }
