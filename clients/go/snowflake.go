// Package oncely mints unique 64-bit IDs inside a Go program.
//
// A Snowflake mints IDs that sort by time, in grants that it gets from `oncely serve` and renews
// in the background. Tickets hands out the numbers of a counter, which it gets in blocks.
package oncely

import (
	"context"
	"os"
	"sync"
	"time"

	"oncely/internal/clock"
)

// A Snowflake mints IDs that never repeat in its namespace. Many goroutines can share one, and
// the IDs that each receives rise. It holds a node until it is closed.
type Snowflake struct {
	minter  minter
	service *service
	host    string
	futile  int // how many grants in a row have left no room

	closing     sync.Once
	stop, abort context.CancelFunc // The first ends renewing, and the second the request under way.
	done        chan struct{}
}

// Open gets a first grant from the service at url, such as "http://127.0.0.1:8080". Commas
// separate the URLs of several instances. The context bounds only the opening.
func Open(ctx context.Context, url string, options ...Option) (*Snowflake, error) {
	service, failure := newService(url, options)
	if failure != nil {
		return nil, failure
	}
	s := &Snowflake{service: service, done: make(chan struct{}),
		minter: minter{maxWait: service.maxWait, wanted: make(chan struct{}, 1)}}
	if s.host, _ = os.Hostname(); s.host == "" {
		s.host = "unknown"
	}
	if failure := service.start(ctx, s.renew); failure != nil {
		return nil, failure
	}
	requests, abort := context.WithCancel(context.Background())
	renewing, stop := context.WithCancel(requests)
	s.stop, s.abort = stop, abort
	go s.keepRenewing(renewing, requests)
	return s, nil
}

// Next returns a new ID. It waits only for a cause that should clear within the max wait.
// After an error other than closed, a later call can succeed.
func (s *Snowflake) Next() (ID, error) {
	if id, ok := s.minter.window.Load().take(); ok {
		return id, nil
	}
	return s.minter.nextSlowly()
}

// Batch returns count rising IDs, or none and an error. The count is at most 1,000,000.
func (s *Snowflake) Batch(count int) ([]ID, error) { return batch(count, s.Next) }

// Layout returns the namespace's layout, which never changes.
func (s *Snowflake) Layout() Layout {
	g, _ := s.minter.state()
	return Layout{g.LayoutNumbers}
}

// Node returns the node of the last grant. It can change with any renewal.
func (s *Snowflake) Node() int {
	g, _ := s.minter.state()
	return int(g.Node)
}

// Close stops minting and gives the node back, within 4 s. An error says only that no instance
// took the node back, which then becomes free when its lease ends. Later calls return nil.
func (s *Snowflake) Close() (err error) {
	s.closing.Do(func() {
		// Minting stops first: the next holder gets every tick from the first unused one on.
		s.minter.stop(true)
		s.stop()
		sleep(context.Background(), time.Second, s.done)
		s.abort()
		<-s.done

		const allowed = 3 * time.Second
		ctx, cancel := context.WithTimeout(context.Background(), allowed)
		defer cancel()
		s.service.timeout = greater(allowed/time.Duration(len(s.service.instances)), 100*time.Millisecond)
		for i := range s.service.instances {
			s.service.instances[i].notBefore = time.Time{} // The release cannot wait out a retry_ms.
		}
		release := func(ctx context.Context) *Error {
			return s.service.post(ctx, "/v1/grants/release", s.members(clock.Now()), &struct{}{})
		}
		if failure := s.service.round(ctx, release).failure; failure != nil {
			err = failure
		}
	})
	return err
}

func (s *Snowflake) keepRenewing(renewing, requests context.Context) {
	defer close(s.done)
	for {
		g, _ := s.minter.state()
		after := func(d time.Duration) time.Duration { return g.sent.Monotonic + d - clock.Monotonic() }
		// However often Next asks, renewals are this far apart.
		sleep(renewing, after(backoff(s.futile)), nil)
		if !sleep(renewing, after(milliseconds(g.RenewMs)), s.minter.wanted) {
			return
		}
		// Close lets a request under way finish, because the release needs its receipt.
		s.service.persist(renewing, func(context.Context) *Error { return s.renew(requests) },
			func(t trouble) bool { s.minter.report(t); return true })
	}
}

// renew asks one instance for a grant, and installs it.
func (s *Snowflake) renew(ctx context.Context) *Error {
	// A member that the reply lacks stays negative, and so makes the grant invalid.
	g := &grant{Node: -1, From: -1, Until: -1, ValidMs: -1, RenewMs: -1, DriftTicks: -1, sent: clock.Now()}
	if failure := s.service.post(ctx, "/v1/grants", s.members(g.sent), g); failure != nil {
		if failure.revoked {
			s.minter.stop(false)
		}
		return failure
	}
	if !g.valid() {
		return s.service.malformed()
	}
	if old, _ := s.minter.state(); old != nil && old.LayoutNumbers != g.LayoutNumbers {
		return &Error{Code: CodeNamespaceMismatch, status: 409, Message: s.service.instances[s.service.current].url +
			" has another layout than the first grant; list only instances of one namespace"}
	}
	s.service.timeout = greater(lesser(milliseconds(g.ValidMs)/3, longestRequest), 100*time.Millisecond)
	if s.futile++; s.minter.install(g) {
		s.futile = 0
	}
	return nil
}

func (s *Snowflake) members(now clock.Reading) map[string]any {
	g, firstUnused := s.minter.state()
	members := map[string]any{"clock_ms": now.Wall.UnixMilli(), "host": s.host, "pid": os.Getpid(),
		"first_unused": firstUnused}
	if s.service.label != "" {
		members["label"] = s.service.label
	}
	if g != nil {
		members["age_ms"] = (now.Monotonic - g.sent.Monotonic).Milliseconds()
	}
	return members
}
