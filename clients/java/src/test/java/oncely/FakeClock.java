package oncely;

/** Clocks that move only when a test moves them. The wall clock starts at tick 1,000. */
final class FakeClock extends Clock {
  volatile long wallMs = Layout.DEFAULT.startOf(1_000);
  // The origin of a monotonic clock is arbitrary, and may be negative.
  volatile long monotonicMs = -5_000;

  @Override
  long wallMs() {
    return wallMs;
  }

  @Override
  long monotonicMs() {
    return monotonicMs;
  }

  synchronized void pass(long ms) {
    wallMs += ms;
    monotonicMs += ms;
  }
}
