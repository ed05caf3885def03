import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;
import java.util.function.LongSupplier;
import oncely.Snowflake;

/**
 * Times the Java client. Its arguments are the URL of a service with 18 sequence bits, the URL of
 * one with the default layout, and the seconds for which to sustain the bit budget.
 */
public final class Benchmark {
  private static final int CALLS = 2_000_000;
  private static final int ROUNDS = 15;
  private static final int WARM_UP_ROUNDS = 5;
  private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
  // The results go here, so that the compiler cannot drop the calls.
  private static volatile long sink;

  private Benchmark() {}

  public static void main(String[] arguments) {
    try (Snowflake ids = Snowflake.open(arguments[0])) {
      compare(ids, new Textbook(1));
    }
    try (Snowflake ids = Snowflake.open(arguments[1])) {
      sustain(ids, Integer.parseInt(arguments[2]));
    }
  }

  private static void compare(Snowflake ids, Textbook peer) {
    // Each has a loop of its own, so that the compiler sees one kind of call in it.
    LongSupplier[] loops = {() -> loop(ids), () -> loop(peer)};
    double[][] nanos = new double[loops.length][ROUNDS];
    for (int round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
      for (int i = 0; i < loops.length; i++) {
        long start = THREADS.getCurrentThreadCpuTime();
        sink = loops[i].getAsLong();
        nanos[i][Math.max(round, 0)] = (THREADS.getCurrentThreadCpuTime() - start) / (double) CALLS;
      }
    }
    System.out.println("| Call | CPU ns an ID | Textbook | Ratio |\n|---|--:|--:|--:|");
    System.out.printf("| `next()` | %.1f | %.1f | %.2fx |%n", median(nanos[0]), median(nanos[1]),
        median(nanos[0]) / median(nanos[1]));
  }

  private static long loop(Snowflake ids) {
    long sum = 0;
    for (int i = 0; i < CALLS; i++) sum += ids.next();
    return sum;
  }

  private static long loop(Textbook peer) {
    long sum = 0;
    for (int i = 0; i < CALLS; i++) sum += peer.next();
    return sum;
  }

  private static double median(double[] values) {
    return Arrays.stream(values).sorted().toArray()[values.length / 2];
  }

  private static void sustain(Snowflake ids, int seconds) {
    // These 3 s use up the drift, which would otherwise count as speed.
    rate(ids, 3);
    double rate = rate(ids, seconds);
    System.out.printf("%nSustained for %d s: %,.0f IDs/s, %.1f%% of the bit budget%n", seconds,
        rate, rate / 4_096_000 * 100);
  }

  private static double rate(Snowflake ids, int seconds) {
    long start = System.nanoTime();
    long count = 0;
    while (System.nanoTime() - start < seconds * 1e9) {
      for (int i = 0; i < 1_024; i++) ids.next();
      count += 1_024;
    }
    return count * 1e9 / (System.nanoTime() - start);
  }

  /** The usual generator, with a lock, the clock and a sequence. It also has 18 sequence bits. */
  private static final class Textbook {
    private final long node;
    private long lastMs;
    private long sequence;

    Textbook(long node) {
      this.node = node;
    }

    synchronized long next() {
      long now = System.currentTimeMillis();
      if (now < lastMs) throw new IllegalStateException("the clock stepped back");
      sequence = now == lastMs ? sequence + 1 & (1 << 18) - 1 : 0;
      while (sequence == 0 && now == lastMs) now = System.currentTimeMillis();
      lastMs = now;
      return now - 1_704_067_200_000L << 22 | node << 18 | sequence;
    }
  }
}
