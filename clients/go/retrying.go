package oncely

import (
	"context"
	"net/http"
	"time"

	"oncely/internal/clock"
)

// An attempt is one request to the current instance.
type attempt func(context.Context) *Error

// A trouble says how a round failed, in which every instance was asked that may be asked.
type trouble struct {
	failure    *Error // the last one, unless an earlier one is more specific
	allRefused bool   // Waiting helps with no instance.
	anyBusy    bool   // Some instance answered 503.
	// Before this time on the wall clock, asking is known to fail. It is zero after a single round,
	// which can fail only because of a pause.
	lastsUntil time.Time
}

// explain returns the error for a generator that has nothing left to give.
func (t trouble) explain(code, what string) *Error {
	if t.failure == nil {
		return newError(code, "%s, and the service has not given more yet; try again", what)
	}
	if t.failure.specific() {
		code = t.failure.Code
	}
	return newError(code, "%s, and asking for more fails: %s", what, t.failure.Message).causedBy(t.failure)
}

// round asks the instances in turn until one succeeds. After that, failure is nil.
func (s *service) round(ctx context.Context, try attempt) trouble {
	soonest := s.instances[0].notBefore
	for _, other := range s.instances {
		if other.notBefore.Before(soonest) {
			soonest = other.notBefore
		}
	}
	sleep(ctx, time.Until(soonest), nil)

	t := trouble{allRefused: true}
	for range s.instances {
		if ctx.Err() == nil && !time.Now().Before(s.instances[s.current].notBefore) {
			failure := try(ctx)
			if failure == nil {
				return trouble{}
			}
			if t.failure == nil || failure.specific() || !t.failure.specific() {
				t.failure = failure
			}
			t.allRefused = t.allRefused && failure.refused()
			t.anyBusy = t.anyBusy || failure.status == http.StatusServiceUnavailable
		} else {
			t.allRefused, t.anyBusy = false, true
		}
		s.current = (s.current + 1) % len(s.instances)
	}
	if t.failure == nil {
		t.failure = newError(CodeRegistryUnavailable, "the time ran out before a request was sent")
	}
	return t
}

// persist repeats rounds until one succeeds, the context ends, or goOn returns false.
func (s *service) persist(ctx context.Context, try attempt, goOn func(trouble) bool) *Error {
	var last *Error
	var overdue time.Time // Unless the process is frozen, the next round ends before this time.
	logged := ""
	for failures := 0; ; failures++ {
		t := s.round(ctx, try)
		if t.failure == nil {
			if logged != "" {
				s.logger.Printf("oncely: requests work again, at %s", s.instances[s.current].url)
			}
			return nil
		}
		// A request that the context cut short says less than the failure before it.
		if last == nil || ctx.Err() == nil {
			last = t.failure
		}
		now := clock.Now().Wall
		lasting := now.Before(overdue)
		if overdue = now.Add(2*time.Second + s.timeout*time.Duration(len(s.instances))); lasting {
			t.lastsUntil = overdue
		}
		if ctx.Err() != nil || !goOn(t) {
			return last
		}
		if failures > 0 && last.Code != logged && s.logger != nil {
			logged = last.Code
			s.logger.Printf("%v (still trying)", last)
		}
		sleep(ctx, backoff(failures), nil)
	}
}

// start makes a generator's first request. It outwaits a 503, but gives up on a refusal at once,
// and after 5 s on instances that cannot be reached.
func (s *service) start(ctx context.Context, try attempt) *Error {
	bounded, cancel := context.WithTimeout(ctx, s.startTimeout)
	defer cancel()
	lastBusy := time.Now()
	failure := s.persist(bounded, try, func(t trouble) bool {
		if t.anyBusy {
			lastBusy = time.Now()
		}
		return !t.allRefused && time.Since(lastBusy) < 5*time.Second
	})
	if failure != nil && ctx.Err() != nil {
		return newError(CodeCancelled, "the context ended the opening: %s", failure.Message).causedBy(ctx.Err())
	}
	if failure != nil && failure.cause != nil {
		failure.Message += "; check that the service runs, that this is its HTTP port, and whether it uses https://"
	}
	return failure
}
