package oncely

import (
	"errors"
	"sync"
	"testing"
	"time"

	"oncely/internal/clock"
)

var (
	standard = DefaultLayout().numbers
	// The tick of this layout is an hour, so a test can stay inside one. Its node is in the low bits.
	slow = LayoutNumbers{EpochMs: time.Now().UnixMilli() - 36_060_000, TickMs: 3_600_000, TimeBits: 20,
		NodeBits: 8, SequenceBits: 2, SequenceShift: 8}
)

const slowTick = 10 // the present tick of the slow layout

func code(err error) string {
	var failure *Error
	if errors.As(err, &failure) {
		return failure.Code
	}
	return "none"
}

func wantCode(t *testing.T, err error, want string) {
	t.Helper()
	if code(err) != want {
		t.Fatalf("got the error %v, want the code %s", err, want)
	}
}

func stepClock(t *testing.T, offset time.Duration) {
	t.Cleanup(func() { clock.SetOffset(0) })
	clock.SetOffset(offset)
	time.Sleep(time.Millisecond) // An open window ends meanwhile.
}

func slowGrant(node, from, until int64) *grant {
	return &grant{LayoutNumbers: slow, Node: node, From: from, Until: until, DriftTicks: 100,
		ValidMs: 600_000, RenewMs: 200_000, sent: clock.Now()}
}

func holding(g *grant) *Snowflake {
	s := &Snowflake{minter: minter{wanted: make(chan struct{}, 1)}}
	s.minter.install(g)
	return s
}

// wantNext checks the next ID of the slow layout.
func wantNext(t *testing.T, s *Snowflake, tick, sequence, node int64) {
	t.Helper()
	if id, err := s.Next(); err != nil || id != ID(tick<<10|sequence<<8|node) {
		t.Fatalf("got tick %d, sequence %d, node %d and the error %v, want %d, %d and %d",
			id>>10, id>>8&3, id&255, err, tick, sequence, node)
	}
}

func wantRefusal(t *testing.T, s *Snowflake, want string) {
	t.Helper()
	_, err := s.Next()
	wantCode(t, err, want)
}

// holdWindowOpen returns the window as a caller sees it who was paused after reading the clock.
func holdWindowOpen(s *Snowflake) *window {
	w := s.minter.window.Load()
	w.end = 1 << 62
	return w
}

func TestIDsFillTheGrantAndStopAtItsEnd(t *testing.T) {
	s := holding(slowGrant(7, slowTick+1, slowTick+3))
	for i := int64(0); i < 8; i++ {
		wantNext(t, s, slowTick+1+i/4, i%4, 7)
	}
	wantRefusal(t, s, "lease_expired")
	if _, firstUnused := s.minter.state(); firstUnused != slowTick+3 || len(s.minter.wanted) != 1 {
		t.Fatalf("the first unused tick is %d, with %d wishes for a renewal", firstUnused, len(s.minter.wanted))
	}
}

func TestOnlyATrulyContinuedGrantKeepsThePosition(t *testing.T) {
	const until = slowTick + 5
	for name, c := range map[string]struct {
		continued                  bool
		node, from, tick, sequence int64
	}{
		"continued":                  {true, 7, until, slowTick, 1},
		"not said to be continued":   {false, 7, until, until, 0},
		"another node":               {true, 8, until, until, 0},
		"after a gap":                {true, 7, until + 1, until + 1, 0},
		"from below the last ID":     {false, 3, 0, slowTick + 1, 0},
		"the same ticks given again": {true, 7, 0, slowTick + 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := holding(slowGrant(7, 0, until))
			wantNext(t, s, slowTick, 0, 7)
			next := slowGrant(c.node, c.from, until+5)
			next.Continued = c.continued
			s.minter.install(next)
			wantNext(t, s, c.tick, c.sequence, c.node)
		})
	}
}

func TestAPausedCallerGetsNothingFromARetiredWindow(t *testing.T) {
	for name, change := range map[string]func(*minter){
		"closing":  func(m *minter) { m.stop(true) },
		"revoking": func(m *minter) { m.stop(false) },
		"renewing": func(m *minter) { m.install(slowGrant(8, 0, slowTick+5)) },
	} {
		s := holding(slowGrant(7, 0, slowTick+5))
		wantNext(t, s, slowTick, 0, 7)
		w := holdWindowOpen(s)
		change(&s.minter)
		if id, ok := w.take(); ok {
			t.Errorf("the window gave %d after %s", id, name)
		}
	}
}

func TestAClockThatStepsBackBorrowsWithinTheDriftAndNoFurther(t *testing.T) {
	g := slowGrant(7, 0, slowTick+50)
	g.DriftTicks = 2
	s := holding(g)
	s.minter.maxWait = time.Minute // The drift cannot clear in this time, so nothing waits.
	wantNext(t, s, slowTick, 0, 7)
	stepClock(t, -2*time.Hour)
	for sequence := int64(1); sequence < 4; sequence++ {
		wantNext(t, s, slowTick, sequence, 7)
	}
	wantRefusal(t, s, "clock_drift")
	stepClock(t, 0)
	wantNext(t, s, slowTick+1, 0, 7)
}

func TestAClockThatLeapsPastTheGrantLeavesNoTrace(t *testing.T) {
	s := holding(slowGrant(7, 0, slowTick+5))
	wantNext(t, s, slowTick, 0, 7)
	stepClock(t, 5*time.Hour)
	wantRefusal(t, s, "lease_expired")
	stepClock(t, 0)
	wantNext(t, s, slowTick, 1, 7)
}

func TestAGrantThatArrivesAfterItsDeadlineGivesNothing(t *testing.T) {
	g := slowGrant(7, 0, slowTick+5)
	g.sent.Monotonic -= milliseconds(g.ValidMs)
	wantRefusal(t, holding(g), "lease_expired")
}

func TestAWindowEndsAtTheDeadline(t *testing.T) {
	s := holding(slowGrant(7, 0, slowTick+5))
	now := clock.Now()
	s.minter.deadline = now.Monotonic
	s.minter.open(0, clock.Reading{Monotonic: now.Monotonic + time.Hour})
	wantRefusal(t, s, "lease_expired")
}

func TestAnIDThatWasSetAsideIsDroppedWhenItsGrantEnds(t *testing.T) {
	g := slowGrant(7, slowTick+1, slowTick+5)
	g.DriftTicks = 0
	s := holding(g)
	s.minter.maxWait = 2 * time.Hour
	result := make(chan error)
	go func() { _, err := s.Next(); result <- err }()
	eventually(t, func() bool { _, firstUnused := s.minter.state(); return firstUnused > 0 })
	stepClock(t, time.Hour)
	s.minter.stop(true)
	wantCode(t, <-result, "closed")
}

func TestGoroutinesNeverShareAnIDWhileGrantsAndTheClockChange(t *testing.T) {
	narrow := standard
	narrow.SequenceBits, narrow.NodeShift = 6, 6
	newGrant := func(node, from int64) *grant {
		return &grant{LayoutNumbers: narrow, Node: node, From: from, Until: narrow.tickAt(time.Now()) + 600_000,
			Continued: true, DriftTicks: 5, ValidMs: 600_000, RenewMs: 200_000, sent: clock.Now()}
	}
	g := newGrant(0, 0)
	s := holding(g)
	s.minter.maxWait = time.Minute
	lists := make([][]ID, 8)
	var running sync.WaitGroup
	for i := range lists {
		running.Add(1)
		go func(list *[]ID) {
			defer running.Done()
			for id, err := s.Next(); err == nil; id, err = s.Next() {
				*list = append(*list, id)
			}
		}(&lists[i])
	}
	for round := int64(0); round < 200; round++ {
		stepClock(t, milliseconds(round%7-3))
		if round%5 == 0 {
			g = newGrant(round%3, 0)
		} else {
			g = newGrant(g.Node, g.Until)
			g.Until = greater(g.Until, g.From)
		}
		s.minter.install(g)
	}
	s.minter.stop(true)
	_, firstUnused := s.minter.state()
	running.Wait()

	seen := map[ID]bool{}
	for _, list := range lists {
		for i, id := range list {
			if seen[id] || i > 0 && id <= list[i-1] || int64(id)>>16 >= firstUnused {
				t.Fatalf("%d is repeated, does not rise, or is in a tick that counts as unused", id)
			}
			seen[id] = true
		}
	}
	if len(seen) < 1000 {
		t.Fatalf("only %d IDs were minted", len(seen))
	}
}
