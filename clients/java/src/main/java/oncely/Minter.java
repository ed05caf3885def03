package oncely;

import java.util.concurrent.atomic.AtomicLong;
import oncely.Clock.Moment;

/**
 * The rules of minting, on which uniqueness rests. This class does no I/O and never waits. Any
 * thread may call {@link #take} and {@link #grant}. Every other call needs the generator's lock.
 */
final class Minter {
  /** No ID is negative. This value never leaves the package. */
  static final long NONE = -1;

  /** The rest of one tick, which passed every check when the wall clock showed {@code wallMs}. */
  private record Window(long wallMs, long base, int shift, long end, AtomicLong sequence) {}

  private static final Window RETIRED = new Window(Long.MIN_VALUE, 0, 0, 0, new AtomicLong());

  private volatile Window window = RETIRED;
  private volatile Grant grant;
  private Moment asked;
  private boolean revoked;
  private boolean closed;
  // The position of the next ID. While a window is open, the window holds the sequence.
  private long tick;
  private long sequence;
  private long firstUnused;

  /**
   * Returns the next ID of the open window, or NONE. A thread may pause anywhere in here: its one
   * atomic addition comes either before the window is retired, and is counted, or after, and fails.
   */
  long take(long wallMs) {
    Window open = window;
    if (open.wallMs != wallMs) return NONE;
    long taken = open.sequence.getAndIncrement();
    return taken < open.end ? open.base | taken << open.shift : NONE;
  }

  /** Checks the deadline, the grant and the drift. Returns an ID and opens a window, or NONE. */
  long mint(Moment now) {
    long id = take(now.wallMs());
    if (id != NONE) return id;
    retire();
    if (closed || expired(now) || aheadMs(now) > 0) return NONE;
    Layout layout = grant.layout();
    // The position follows the clock only here, so a clock that leaps past the grant and comes back
    // leaves no drift behind.
    long next = nextTick(now);
    if (next > tick) moveTo(next);
    firstUnused = tick + 1;
    long base = tick << layout.timeShift() | (long) grant.node() << layout.nodeShift();
    window = new Window(now.wallMs(), base, layout.sequenceShift(), 1L << layout.sequenceBits(),
        new AtomicLong(sequence + 1));
    return base | sequence << layout.sequenceShift();
  }

  /** Takes the grant that answers a request sent at {@code sent}, which starts its validity. */
  void accept(Grant next, Moment sent) {
    if (grant != null && !next.layout().equals(grant.layout())) {
      throw new OncelyException("namespace_mismatch",
          "it serves " + next.layout() + ", but this generator mints " + grant.layout()
              + "; give only the instances of one namespace");
    }
    retire();
    boolean continued = grant != null && next.continued() && next.node() == grant.node()
        && next.from() == grant.until();
    if (!continued) moveTo(Math.max(next.from(), firstUnused));
    grant = next;
    asked = sent;
    revoked = false;
  }

  /** Stops minting until the next grant. */
  void revoke() {
    retire();
    revoked = true;
  }

  /** Stops minting for good. Only after this is {@link #firstUnused} safe to release a node at. */
  void close() {
    retire();
    closed = true;
  }

  /** Tells whether the next ID needs a new grant. */
  boolean expired(Moment now) {
    return revoked || ageMs(now) >= grant.validMs() || nextTick(now) >= grant.until();
  }

  /** Returns how far the wall clock must move on before the next ID is within the drift. */
  long aheadMs(Moment now) {
    long earliest = nextTick(now) - grant.driftTicks();
    if (earliest <= grant.layout().tickAt(now.wallMs())) return 0;
    return grant.layout().startOf(earliest) - now.wallMs();
  }

  /** Returns the time until a renewal is due by either clock, or as the grant nears its end. */
  long renewInMs(Moment now) {
    if (expired(now)) return 0;
    long leftMs = grant.layout().startOf(grant.until()) - now.wallMs();
    return Math.min(grant.renewMs() - now.msSince(asked), leftMs - grant.renewMs() / 2);
  }

  long ageMs(Moment now) {
    return now.monotonicMs() - asked.monotonicMs();
  }

  long firstUnused() {
    return firstUnused;
  }

  /** Returns the last grant, or null before the first. */
  Grant grant() {
    return grant;
  }

  private long nextTick(Moment now) {
    return Math.max(tick, grant.layout().tickAt(now.wallMs()));
  }

  private void moveTo(long next) {
    tick = next;
    sequence = 0;
  }

  /** Fills the window's counter, so that a thread that still holds the window gets no ID. */
  private void retire() {
    Window open = window;
    if (open == RETIRED) return;
    sequence = open.sequence.getAndSet(open.end);
    window = RETIRED;
    if (sequence >= open.end) moveTo(tick + 1);
  }
}
