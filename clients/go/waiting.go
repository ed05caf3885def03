package oncely

import (
	"context"
	"crypto/rand"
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
	var dice [1]byte
	_, _ = rand.Read(dice[:]) // Without randomness the pause is only the shortest one.
	half := lesser(25*time.Millisecond<<lesser(failures, 5), 500*time.Millisecond)
	return half + half*time.Duration(dice[0])/255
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
