package oncely;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static oncely.OncelyException.checkArgument;

import java.util.Map;
import oncely.Clock.Moment;

/**
 * Hands out the numbers of one counter, from blocks that it fetches ahead in the background.
 * Threads can share it. The numbers never repeat, but they have gaps.
 */
public final class Tickets implements AutoCloseable {
  private static final long FIRST_BLOCK = 1_000;
  private static final long LARGEST_BLOCK = 10_000_000;
  private static final long BLOCK_LIFE_MS = 10_000;

  private record Block(long first, long stride, long count) {}

  private final String counter;
  private final Clock clock;
  private final Keeper keeper;
  private Block block = new Block(0, 1, 0);
  private Block spare;
  private long used;
  private long startedMs;
  // The size of the block to ask for, or 0 while none is needed.
  private long wanted = FIRST_BLOCK;

  private Tickets(String urls, String counter, Options options) {
    this.counter = counter;
    clock = options.clock;
    keeper = new Keeper(urls, options, "/v1/blocks", new Refills());
  }

  /** Opens a counter with the default options. */
  public static Tickets open(String urls, String counter) {
    return open(urls, counter, new Options());
  }

  /** Waits for the first block from the service at this URL, or at any of several with commas. */
  public static Tickets open(String urls, String counter, Options options) {
    checkArgument(counter != null && !counter.isEmpty(), "give the name of a counter");
    checkArgument(options != null, "the options are null; leave them out for the defaults");
    Tickets tickets = new Tickets(urls, counter, options);
    tickets.keeper.open(options.startTimeoutMs, tickets::close);
    return tickets;
  }

  /** Returns a ticket. If none is in stock, it waits up to 5 s for a block. */
  public long next() {
    return batch(1)[0];
  }

  /** Returns up to 1,000,000 tickets. The limit on waiting applies anew to each block. */
  public long[] batch(int count) {
    checkArgument(count >= 0 && count <= 1_000_000, "a batch holds from 0 to 1,000,000 tickets");
    long[] tickets = new long[count];
    keeper.lock.lock();
    try {
      for (int i = 0; i < count; i++) tickets[i] = take();
      return tickets;
    } finally {
      keeper.lock.unlock();
    }
  }

  /** Ends the background thread. The tickets in stock are never used. */
  @Override
  public void close() {
    keeper.close(() -> spare = null, false);
  }

  private long take() {
    keeper.checkOpen();
    if (used == block.count) awaitBlock();
    long ticket = block.first + used++ * block.stride;
    if (used == (block.count + 1) / 2) {
      long lifeMs = Math.max(1, 2 * (clock.monotonicMs() - startedMs));
      long size = Math.min(block.count * BLOCK_LIFE_MS / lifeMs, 4 * block.count);
      wanted = Math.max(FIRST_BLOCK, Math.min(size, LARGEST_BLOCK));
      keeper.wake();
    }
    return ticket;
  }

  private void awaitBlock() {
    long leftNanos = MILLISECONDS.toNanos(Service.MAX_REQUEST_MS);
    // Another thread may start the new block while this one waits.
    while (used == block.count) {
      if (spare != null) {
        block = spare;
        spare = null;
        used = 0;
        startedMs = clock.monotonicMs();
      } else if (leftNanos <= 0 || keeper.failingFor(Service.MAX_REQUEST_MS)) {
        throw keeper.error(Service.UNAVAILABLE, "counter " + counter + " has no ticket in stock");
      } else {
        leftNanos -= keeper.pause(leftNanos);
        keeper.checkOpen();
      }
    }
  }

  private final class Refills implements Service.Needs {
    @Override
    public long dueInMs(Moment now) {
      return wanted > 0 ? 0 : Long.MAX_VALUE;
    }

    @Override
    public long describe(Map<String, Object> request, Moment now) {
      request.put("counter", counter);
      request.put("count", wanted);
      return Service.MAX_REQUEST_MS;
    }

    @Override
    public void accept(Json reply, Moment sent) {
      long first = Long.parseLong(reply.string("first"));
      long stride = reply.number("stride", 1, Long.MAX_VALUE);
      long count = reply.number("count", 1, LARGEST_BLOCK);
      Json.check(first >= 0 && count - 1 <= (Long.MAX_VALUE - first) / stride,
          "its tickets do not fit in 63 bits");
      spare = new Block(first, stride, count);
      wanted = 0;
    }
  }
}
