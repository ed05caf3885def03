// Package clock reads the two clocks, and lets this module's tests shift the wall clock.
package clock

import (
	"sync/atomic"
	"time"
)

var (
	origin = time.Now()
	offset atomic.Int64
)

// A Reading is one moment on both clocks.
type Reading struct {
	Monotonic time.Duration
	Wall      time.Time
}

// Monotonic reads only the monotonic clock, which costs half as much as Now.
func Monotonic() time.Duration { return time.Since(origin) }

// Now reads both clocks.
func Now() Reading {
	now := time.Now()
	// Without Round(0), comparisons of Wall would use the monotonic clock.
	return Reading{now.Sub(origin), now.Round(0).Add(time.Duration(offset.Load()))}
}

// SetOffset sets how far the wall clock of Now is ahead of the real one.
func SetOffset(ahead time.Duration) { offset.Store(int64(ahead)) }
