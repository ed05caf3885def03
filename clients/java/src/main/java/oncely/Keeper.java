package oncely;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static oncely.Service.MAX_REQUEST_MS;

import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import oncely.Clock.Moment;
import oncely.Service.Failure;

/**
 * The background thread of one generator, and the waits for it. The thread makes one request at a
 * time, and never sends or logs while it holds the lock.
 */
final class Keeper {
  /** The last round in which every instance failed. Rounds have failed from {@code since} on. */
  private record Trouble(List<Failure> failures, Moment since, Moment at, boolean repeated) {}

  private interface Wait {
    void run() throws InterruptedException;
  }

  /** Guards this keeper and its generator. Unlike a monitor, it pins no virtual thread. */
  final ReentrantLock lock = new ReentrantLock();
  private final Condition due = lock.newCondition();
  private final Condition changed = lock.newCondition();
  private final Thread thread = Http.daemon("oncely-keeper", this::run);
  private final Service service;
  private final Service.Needs needs;
  private final Clock clock;
  private volatile boolean opened;
  private volatile boolean closed;
  private Trouble trouble;

  Keeper(String urls, Options options, String path, Service.Needs needs) {
    service = new Service(urls, options, path, needs, lock);
    this.needs = needs;
    clock = options.clock;
  }

  /** Starts the thread and waits for its first success. If that fails, it closes the generator. */
  void open(long timeoutMs, Runnable close) {
    long start = clock.monotonicMs();
    long reached = start;
    boolean succeeded = false;
    lock.lock();
    try {
      thread.start();
      while (!opened) {
        long now = clock.monotonicMs();
        List<Failure> round = trouble == null ? List.of() : trouble.failures;
        if (round.stream().anyMatch(failure -> failure.status() == 503)) reached = now;
        boolean refused = round.stream().allMatch(failure -> failure.status() / 100 == 4);
        boolean hopeless = trouble != null && (refused || now - reached >= MAX_REQUEST_MS);
        if (hopeless || now - start >= timeoutMs) {
          throw error(Service.UNAVAILABLE, "the generator could not be opened");
        }
        changed.await(20, MILLISECONDS);
      }
      succeeded = true;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new OncelyException("cancelled", "the thread was interrupted while it was opening");
    } finally {
      lock.unlock();
      if (!succeeded) close.run();
    }
  }

  /** Runs {@code stopMinting} under the lock, and only then ends the thread and frees the node. */
  void close(Runnable stopMinting, boolean release) {
    lock.lock();
    try {
      if (closed) return;
      stopMinting.run();
      closed = true;
      due.signal();
      changed.signalAll();
    } finally {
      lock.unlock();
    }
    // A request under way may still bring the receipt that a release needs.
    keepingInterrupt(() -> thread.join(1_000));
    thread.interrupt();
    keepingInterrupt(() -> thread.join(100));
    if (release && opened) keepingInterrupt(service::release);
    keepingInterrupt(service.http::close);
  }

  // A generator calls the next five methods with the lock held.

  void checkOpen() {
    if (closed) throw new OncelyException("closed", "the generator is closed; open a new one");
  }

  void wake() {
    due.signal();
  }

  /**
   * Waits up to 50 ms for news, and returns the nanoseconds to count against the caller's limit. A
   * pause of the whole JVM counts for only 100 ms, since the keeper could not work in it either.
   */
  long pause(long nanos) {
    long start = System.nanoTime();
    keepingInterrupt(() -> changed.awaitNanos(Math.min(nanos, MILLISECONDS.toNanos(50))));
    return Math.min(System.nanoTime() - start, MILLISECONDS.toNanos(100));
  }

  /**
   * Tells whether every instance has failed, for at least this long. One lost reply does not count,
   * nor do old failures, since a pause of this process explains both.
   */
  boolean failingFor(long ms) {
    Moment now = clock.now();
    return trouble != null && (trouble.repeated || trouble.failures.get(0).status() != 0)
        && now.msSince(trouble.at) < 2 * MAX_REQUEST_MS && now.msSince(trouble.since) >= ms;
  }

  /** Describes the last round, with the code of a refusal in it if there is one, else this code. */
  OncelyException error(String code, String what) {
    if (trouble == null) return new OncelyException(code, what + ": the service has not answered");
    String chosen = code;
    for (Failure failure : trouble.failures) {
      boolean refusal = failure.status() / 100 == 4 || failure.code().equals("no_free_node");
      if (refusal && !failure.code().equals(Service.UNAVAILABLE)) chosen = failure.code();
    }
    List<String> causes = trouble.failures.stream().map(Failure::message).toList();
    return new OncelyException(chosen, what + ": " + String.join("; ", causes));
  }

  private void run() {
    int failedRounds = 0;
    while (!closed) {
      try {
        sleepUntilDue(failedRounds);
        List<Failure> failures = service.askAny(() -> closed);
        note(failures);
        failedRounds = failures.isEmpty() ? 0 : failedRounds + 1;
      } catch (InterruptedException | OutOfMemoryError e) {
        // Only closing may end this thread, or the generator would never resume.
        failedRounds++;
      }
    }
  }

  private void sleepUntilDue(int failedRounds) throws InterruptedException {
    lock.lock();
    try {
      if (failedRounds > 0 && !closed) {
        long longestMs = Math.min(25 << Math.min(failedRounds, 6), 1_000);
        // This waits on the condition that callers do not signal, so they cannot shorten it.
        changed.await(ThreadLocalRandom.current().nextLong(longestMs / 2, longestMs), MILLISECONDS);
      }
      while (failedRounds == 0 && !closed) {
        long waitMs = needs.dueInMs(clock.now());
        if (waitMs <= 0) return;
        due.await(Math.min(waitMs, 1_000), MILLISECONDS);
      }
    } finally {
      lock.unlock();
    }
  }

  private void note(List<Failure> failures) {
    Moment now = clock.now();
    lock.lock();
    try {
      Moment since = trouble == null ? now : trouble.since;
      trouble = failures.isEmpty() ? null : new Trouble(failures, since, now, trouble != null);
      opened |= failures.isEmpty();
      changed.signalAll();
    } finally {
      lock.unlock();
    }
  }

  /** Waits even on a thread that was interrupted earlier, and leaves any interrupt set. */
  private static void keepingInterrupt(Wait wait) {
    boolean interrupted = Thread.interrupted();
    try {
      wait.run();
    } catch (InterruptedException e) {
      interrupted = true;
    }
    if (interrupted) Thread.currentThread().interrupt();
  }
}
