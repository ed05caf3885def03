package oncely;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static oncely.OncelyException.checkArgument;

import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Map;
import java.util.Queue;
import oncely.Clock.Moment;

/**
 * Mints Snowflake IDs in this process, inside grants that it renews in the background. Open one for
 * the whole program and share it between threads. Every failure is an {@link OncelyException}, and
 * minting resumes by itself once the cause is gone.
 */
public final class Snowflake implements AutoCloseable {
  private final Minter minter = new Minter();
  // Each caller in the slow path has a place here for its ID. The keeper's lock guards them.
  private final Queue<long[]> waiters = new ArrayDeque<>();
  private final Clock clock;
  private final long maxWaitMs;
  private final Keeper keeper;

  private Snowflake(String urls, Options options) {
    clock = options.clock;
    maxWaitMs = options.maxWaitMs;
    keeper = new Keeper(urls, options, "/v1/grants", new Renewals(options.label));
  }

  /** Opens a generator with the default options. */
  public static Snowflake open(String urls) {
    return open(urls, new Options());
  }

  /** Waits for the first grant from the service at this URL, or at any of several with commas. */
  public static Snowflake open(String urls, Options options) {
    checkArgument(options != null, "the options are null; leave them out for the defaults");
    Snowflake ids = new Snowflake(urls, options);
    ids.keeper.open(options.startTimeoutMs, ids::close);
    return ids;
  }

  /** Returns an ID that is greater than every ID that this generator has returned before. */
  public long next() {
    long id = minter.take(clock.wallMs());
    return id != Minter.NONE ? id : mintOrWait();
  }

  /** Returns up to 1,000,000 rising IDs. The limit on waiting applies anew to each tick. */
  public long[] batch(int count) {
    checkArgument(count >= 0 && count <= 1_000_000, "a batch holds from 0 to 1,000,000 IDs");
    long[] ids = new long[count];
    for (int i = 0; i < count; i++) ids[i] = next();
    return ids;
  }

  /** Returns the namespace's layout, which never changes. */
  public Layout layout() {
    return minter.grant().layout();
  }

  /** Returns the node of the last grant. It can change at any renewal. */
  public int node() {
    return minter.grant().node();
  }

  /** Stops minting, ends the background thread and frees the node. It takes at most about 4 s. */
  @Override
  public void close() {
    // Stop first: releasing while a thread can still mint would hand its ticks to the next holder.
    keeper.close(minter::close, true);
  }

  private long mintOrWait() {
    long leftNanos = MILLISECONDS.toNanos(maxWaitMs);
    long[] mine = {Minter.NONE};
    keeper.lock.lock();
    try {
      waiters.add(mine);
      while (mine[0] == Minter.NONE) {
        keeper.checkOpen();
        Moment now = clock.now();
        // Earlier callers are served first, or the threads that wake soonest could take every tick.
        while (!waiters.isEmpty()) {
          waiters.peek()[0] = minter.mint(now);
          if (waiters.peek()[0] == Minter.NONE) break;
          waiters.remove();
        }
        if (minter.renewInMs(now) <= 0) keeper.wake();
        if (mine[0] != Minter.NONE) break;
        leftNanos -= minter.expired(now) ? awaitGrant(leftNanos) : awaitClock(now, leftNanos);
      }
      return mine[0];
    } finally {
      waiters.remove(mine);
      keeper.lock.unlock();
    }
  }

  private long awaitGrant(long leftNanos) {
    if (leftNanos <= 0 || keeper.failingFor(0)) {
      throw keeper.error("lease_expired",
          "the grant of node " + node() + " has run out, and minting resumes when it is renewed");
    }
    return keeper.pause(leftNanos);
  }

  private long awaitClock(Moment now, long leftNanos) {
    long aheadMs = minter.aheadMs(now);
    if (MILLISECONDS.toNanos(aheadMs) > leftNanos) {
      throw new OncelyException("clock_drift",
          "the next ID would be " + aheadMs
              + " ms further ahead of the clock than the drift allows,"
              + " because the clock stepped back or IDs are wanted faster than the layout allows;"
              + " try again then, or raise maxWait");
    }
    // The clock's last millisecond is partly over, so a whole one would oversleep the tick's start.
    return keeper.pause(MILLISECONDS.toNanos(aheadMs) - 750_000);
  }

  private static String hostName() {
    try {
      // Where the kernel tells the name, no lookup in DNS can delay or fail it.
      Path kernel = Path.of("/proc/sys/kernel/hostname");
      String name = Files.isReadable(kernel) ? Files.readString(kernel).strip()
                                             : InetAddress.getLocalHost().getHostName();
      return name.isEmpty() ? "unknown" : name;
    } catch (IOException e) {
      return "unknown";
    }
  }

  private final class Renewals implements Service.Needs {
    private final String host = hostName();
    private final long pid = ProcessHandle.current().pid();
    private final String label;
    // The least time between two requests. It doubles while grants are due as soon as they come, as
    // with a clock that has stepped past them, so that the generator never spins on the service.
    private long gapMs;

    Renewals(String label) {
      this.label = label;
    }

    @Override
    public long dueInMs(Moment now) {
      return minter.grant() == null ? 0
                                    : Math.max(minter.renewInMs(now), gapMs - minter.ageMs(now));
    }

    @Override
    public long describe(Map<String, Object> request, Moment now) {
      request.put("clock_ms", now.wallMs());
      request.put("host", host);
      request.put("pid", pid);
      request.put("label", label);
      request.put("first_unused", minter.firstUnused());
      if (minter.grant() == null) return Service.MAX_REQUEST_MS;
      request.put("age_ms", minter.ageMs(now));
      return minter.grant().validMs() / 3;
    }

    @Override
    public void accept(Json reply, Moment sent) {
      Grant grant = Grant.read(reply);
      minter.accept(grant, sent);
      long longestMs = Math.min(grant.renewMs(), 1_000);
      gapMs = Math.max(25, minter.renewInMs(clock.now()) > 0 ? 0 : Math.min(2 * gapMs, longestMs));
    }

    @Override
    public void revoke() {
      minter.revoke();
    }
  }
}
