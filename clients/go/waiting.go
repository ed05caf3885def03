package oncely

import (
	"context"
	"hash/maphash"
	"sync"
	"time"
)

// A signal is like a sync.Cond whose waits have a bound. Its user's mutex guards it.
type signal struct{ fired chan struct{} }

func (s *signal) wait(mu *sync.Mutex, longest time.Duration) {
	if s.fired == nil {
		s.fired = make(chan struct{})
	}
	fired := s.fired
	mu.Unlock()
	defer mu.Lock()
	sleep(context.Background(), longest, fired)
}

func (s *signal) broadcast() {
	if s.fired != nil {
		close(s.fired)
		s.fired = nil
	}
}

// sleep ends early if wake is ready or the context ends. It reports whether the context lives on.
func sleep(ctx context.Context, longest time.Duration, wake <-chan struct{}) bool {
	timer := time.NewTimer(longest)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// notify makes a channel with room for one value ready, and never blocks.
func notify(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// backoff returns a random pause that grows from 25 ms to 1 s with the number of failures.
func backoff(failures int) time.Duration {
	half := lesser(25*time.Millisecond<<lesser(failures, 5), 500*time.Millisecond)
	// An empty hash is random. In Go 1.19, math/rand would give every process the same pauses.
	return half + time.Duration(new(maphash.Hash).Sum64()%uint64(half))
}

func milliseconds(count int64) time.Duration { return time.Duration(count) * time.Millisecond }

// Go 1.19 has no min and max.
func lesser[T ~int | ~int64](a, b T) T {
	if a < b {
		return a
	}
	return b
}

func greater[T ~int | ~int64](a, b T) T {
	if a > b {
		return a
	}
	return b
}
