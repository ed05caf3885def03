package oncely

import (
	"sync"
	"sync/atomic"
	"time"

	"oncely/internal/clock"
)

// A grant gives this generator the ticks [From, Until) of a node.
type grant struct {
	LayoutNumbers
	Node       int64 `json:"node"`
	From       int64 `json:"from"`
	Until      int64 `json:"until"`
	Continued  bool  `json:"continued"`
	ValidMs    int64 `json:"valid_ms"`
	RenewMs    int64 `json:"renew_ms"`
	DriftTicks int64 `json:"drift_ticks"`

	sent clock.Reading // when the request for it was sent
}

func (g *grant) valid() bool {
	const longestMs = 1 << 40 // A longer time could overflow a Duration.
	return g.LayoutNumbers.valid() && g.Node >= 0 && g.Node < 1<<g.NodeBits &&
		g.From >= 0 && g.From <= g.Until && g.Until <= g.endTick() && g.DriftTicks >= 0 &&
		g.ValidMs >= 0 && g.ValidMs < longestMs && g.RenewMs >= 0 && g.RenewMs < longestMs
}

// due reports whether it is time to renew. The wall clock counts too, because the monotonic clock
// and the timers can stand still while a machine is frozen.
func (g *grant) due(now clock.Reading) bool {
	period := milliseconds(g.RenewMs)
	return now.Monotonic-g.sent.Monotonic >= period || now.Wall.Sub(g.sent.Wall) >= period ||
		g.startOf(g.Until).Sub(now.Wall) <= period/2
}

// A window is the rest of one tick, which callers share without a lock for at most a millisecond.
type window struct {
	base  ID            // the tick and the node
	shift uint8         // of the sequence
	size  int64         // the number of sequences in a tick
	end   time.Duration // on the monotonic clock
	_     [32]byte      // This keeps the counter out of the cache line that is only read.
	taken atomic.Int64  // the next sequence; from size on, the window gives nothing
}

// take is the hot path. It has one reading of a clock and one atomic write.
func (w *window) take() (ID, bool) {
	if w == nil || clock.Monotonic() >= w.end {
		return 0, false
	}
	sequence := w.taken.Add(1) - 1
	return w.base | ID(sequence<<(w.shift&63)), sequence < w.size
}

// A minter turns grants into IDs that never repeat. It does no I/O.
//
// Its position is the tick and the sequence of the next ID. While a window is open, the window's
// counter holds the sequence. Whoever moves the position or ends a grant calls retire first.
type minter struct {
	window  atomic.Pointer[window]
	maxWait time.Duration
	wanted  chan struct{} // asks for a renewal

	mu             sync.Mutex
	grant          *grant
	deadline       time.Duration // on the monotonic clock; 0 once the grant is revoked
	tick, sequence int64
	firstUnused    int64 // the tick after that of the last ID
	closed         bool
	trouble        trouble
	changed        signal
}

func (m *minter) nextSlowly() (ID, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if id, ok := m.window.Load().take(); ok {
		return id, nil // Another caller has opened a window meanwhile.
	}
	now := clock.Now()
	for start := now.Monotonic; !m.closed; now = clock.Now() {
		m.retire()
		g, patience := m.grant, m.maxWait-(now.Monotonic-start)
		// The position moves only with an ID, so a clock that leaps past Until leaves no trace.
		tick, sequence := m.tick, m.sequence
		if sequence == 1<<g.SequenceBits {
			tick, sequence = tick+1, 0
		}
		if present := g.tickAt(now.Wall); present > tick {
			tick, sequence = present, 0
		}

		spent := tick >= g.Until || now.Monotonic >= m.deadline
		if spent || g.due(now) {
			notify(m.wanted)
		}
		if spent {
			if now.Wall.Before(m.trouble.lastsUntil) || patience <= 0 {
				return 0, m.trouble.explain(CodeLeaseExpired, "the grant has run out or was revoked")
			}
			m.changed.wait(&m.mu, patience)
			continue
		}
		early := g.earlyBy(tick, now.Wall)
		if early > 0 && early > patience {
			return 0, newError(CodeClockDrift, "the next ID is %v beyond the allowed drift, because the "+
				"clock stepped back or IDs are taken too fast; try again after that time", early)
		}

		base := ID(tick<<g.timeShift() | g.Node<<g.NodeShift)
		id := base | ID(sequence<<g.SequenceShift)
		m.tick, m.sequence, m.firstUnused = tick, sequence+1, tick+1
		if early == 0 {
			m.open(base, now)
			return id, nil
		}
		// The ID is set aside before the wait, so that faster callers cannot starve this one.
		m.changed.wait(&m.mu, early)
		if now = clock.Now(); m.grant == g && now.Monotonic < m.deadline && g.earlyBy(tick, now.Wall) == 0 {
			return id, nil
		}
	}
	return 0, closedError()
}

// earlyBy returns how long it takes until the tick is within the drift.
func (g *grant) earlyBy(tick int64, now time.Time) time.Duration {
	if tick-g.DriftTicks <= g.tickAt(now) {
		return 0
	}
	return g.startOf(tick - g.DriftTicks).Sub(now)
}

// open publishes the position as a window that ends with the wall clock's present millisecond.
func (m *minter) open(base ID, now clock.Reading) {
	end := now.Monotonic + time.Millisecond - time.Duration(now.Wall.Nanosecond())%time.Millisecond
	w := &window{base: base, shift: m.grant.SequenceShift, size: 1 << m.grant.SequenceBits,
		end: lesser(end, m.deadline)}
	w.taken.Store(m.sequence)
	m.window.Store(w)
}

// retire takes the position back from the window. It fills the counter, because a caller that was
// paused after its look at the clock would otherwise take a sequence that is given out again.
func (m *minter) retire() {
	if w := m.window.Swap(nil); w != nil {
		m.sequence = lesser(w.taken.Swap(w.size), w.size)
	}
}

// install starts to use a grant. It reports whether the grant leaves any room before a renewal.
func (m *minter) install(g *grant) (roomy bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.retire()
	old := m.grant
	if old == nil || !g.Continued || g.Node != old.Node || g.From != old.Until {
		m.tick, m.sequence = greater(g.From, m.firstUnused), 0
	}
	m.grant, m.trouble = g, trouble{}
	select {
	case <-m.wanted: // This grant answers the wish.
	default:
	}
	if !m.closed {
		m.deadline = g.sent.Monotonic + milliseconds(g.ValidMs)
	}
	m.changed.broadcast()
	return greater(m.tick, m.firstUnused) < g.Until && g.ValidMs > 0 && !g.due(g.sent)
}

// stop ends the grant, either until the next one or for good.
func (m *minter) stop(forGood bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.retire()
	m.deadline, m.closed = 0, m.closed || forGood
	m.changed.broadcast()
}

func (m *minter) report(t trouble) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.trouble = t
	m.changed.broadcast()
}

// state returns the last grant and the first unused tick, which is final only after stop(true).
func (m *minter) state() (*grant, int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.grant, m.firstUnused
}
