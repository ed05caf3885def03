package oncely;

/** The two clocks that minting depends on. Tests replace them in a subclass. */
class Clock {
  long wallMs() {
    return System.currentTimeMillis();
  }

  long monotonicMs() {
    return Math.floorDiv(System.nanoTime(), 1_000_000);
  }

  final Moment now() {
    return new Moment(wallMs(), monotonicMs());
  }

  record Moment(long wallMs, long monotonicMs) {
    /** Takes the longer of the two times, since the monotonic clock can stop in a frozen host. */
    long msSince(Moment earlier) {
      return Math.max(wallMs - earlier.wallMs, monotonicMs - earlier.monotonicMs);
    }
  }
}
