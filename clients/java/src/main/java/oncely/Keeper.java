package oncely;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static oncely.OncelyException.checkArgument;

import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import oncely.Clock.Moment;

/**
 * The background thread of one generator. It asks the service for grants or blocks, one request at
 * a time, and fails over between the instances. It never sends or logs while it holds the lock.
 */
final class Keeper {
  static final long MAX_REQUEST_MS = 5_000;
  private static final int MAX_BATCH = 1_000_000;
  private static final String UNAVAILABLE = "registry_unavailable";
  private static final System.Logger LOG = System.getLogger("oncely");

  /** What a generator asks for. Each method is called with the lock held. */
  interface Needs {
    long dueInMs(Moment now);

    /** Adds the generator's members to a request, and returns how long to wait for the reply. */
    long describe(Map<String, Object> request, Moment now);

    void accept(Json reply, Moment sent);

    default void revoke() {}
  }

  /** The status is 0 if no proper reply came. */
  private record Failure(int status, String code, String message, Moment at) {
    boolean needsAction() {
      return status / 100 == 4;
    }
  }

  /** Guards this keeper and its generator. Unlike a monitor, it pins no virtual thread. */
  final ReentrantLock lock = new ReentrantLock();
  private final Condition due = lock.newCondition();
  private final Condition changed = lock.newCondition();
  private final List<Instance> instances = new ArrayList<>();
  private final Map<Instance, Long> notBeforeMs = new HashMap<>();
  private final Thread thread = Instance.daemon("oncely-keeper", this::run);
  private final String path;
  private final Needs needs;
  private final String namespace;
  private final Clock clock;
  private String receipt;
  private volatile int current;
  private volatile boolean opened;
  private volatile boolean closed;
  // These describe the time since the last success.
  private final Map<Instance, Failure> failures = new HashMap<>();
  private long attempts;
  private Failure last;
  private Failure refusal;
  private Moment failingSince;

  Keeper(String urls, Options options, String path, Needs needs) {
    checkArgument(urls != null && urls.length() <= 8_192,
        "give the service's URL, or several with commas, in at most 8,192 characters");
    for (String url : urls.split(",", -1)) instances.add(new Instance(url.strip(), options));
    this.path = path;
    this.needs = needs;
    namespace = options.namespace;
    clock = options.clock;
  }

  static long[] newBatch(int count) {
    checkArgument(count >= 0 && count <= MAX_BATCH, "a batch's size must be from 0 to 1,000,000");
    return new long[count];
  }

  /** Starts the thread and waits for its first success. If that fails, it closes the generator. */
  void open(long timeoutMs, Runnable close) {
    try {
      awaitFirstReply(timeoutMs);
    } catch (OncelyException e) {
      close.run();
      throw e;
    }
  }

  private void awaitFirstReply(long timeoutMs) {
    long start = clock.monotonicMs();
    long reached = start;
    lock.lock();
    try {
      thread.start();
      while (!opened) {
        long now = clock.monotonicMs();
        boolean allFailed = failures.size() == instances.size();
        if (failures.values().stream().anyMatch(failure -> failure.status == 503)) reached = now;
        if (allFailed && failures.values().stream().allMatch(Failure::needsAction)
            || allFailed && now - reached >= MAX_REQUEST_MS || now - start >= timeoutMs) {
          throw error(last == null ? UNAVAILABLE : last.code, "the generator could not be opened");
        }
        changed.await(20, MILLISECONDS);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new OncelyException("cancelled", "the thread was interrupted while it was opening");
    } finally {
      lock.unlock();
    }
  }

  /**
   * Runs {@code stopMinting} under the lock, and ends the thread within about 1 s. Returns false if
   * an earlier call has done so.
   */
  boolean stop(Runnable stopMinting) {
    lock.lock();
    try {
      if (closed) return false;
      stopMinting.run();
      closed = true;
      due.signal();
      changed.signalAll();
    } finally {
      lock.unlock();
    }
    // A request under way may still bring the receipt that a release needs.
    join(1_000);
    thread.interrupt();
    join(100);
    return true;
  }

  /** After {@link #stop}, offers the release to each instance in turn for up to 3 s in all. */
  void release() {
    long end = clock.monotonicMs() + 3_000;
    boolean interrupted = Thread.interrupted();
    try {
      for (int tried = 0; tried < instances.size(); tried++) {
        long leftMs = Math.min(2_000, end - clock.monotonicMs());
        if (!opened || leftMs <= 0) return;
        Failure failure = ask(instances.get((current + tried) % instances.size()), true, leftMs);
        if (failure == null) return;
        log(Level.WARNING, "The node was not released: " + failure.message);
      }
    } finally {
      if (interrupted) Thread.currentThread().interrupt();
    }
  }

  // A generator calls the next five methods with the lock held.

  void checkOpen() {
    if (closed) throw new OncelyException("closed", "the generator is closed; open a new one");
  }

  void wake() {
    due.signal();
  }

  /**
   * Waits for news, for at most 50 ms, and returns the nanoseconds to count against the caller's
   * limit. A pause of the whole JVM counts for only 100 ms, since the keeper could not work in it
   * either. An interrupt stays set, and does not end the caller's wait.
   */
  long pause(long nanos) {
    long start = System.nanoTime();
    boolean interrupted = Thread.interrupted();
    try {
      changed.awaitNanos(Math.min(nanos, MILLISECONDS.toNanos(50)));
    } catch (InterruptedException e) {
      interrupted = true;
    }
    if (interrupted) Thread.currentThread().interrupt();
    return Math.min(System.nanoTime() - start, MILLISECONDS.toNanos(100));
  }

  /**
   * Tells whether every instance has failed, for at least this long. One lost reply does not count,
   * nor do old failures, since a pause of this process explains both.
   */
  boolean failingFor(long ms) {
    Moment now = clock.now();
    return failures.size() == instances.size() && (last.status != 0 || attempts > 1)
        && now.msSince(last.at) < 2 * MAX_REQUEST_MS && now.msSince(failingSince) >= ms;
  }

  /** Describes a failure by the service's last refusal if there is one, and else by this code. */
  OncelyException error(String code, String what) {
    String cause = last == null ? "the service has not answered in time" : last.message;
    if (refusal != null && refusal != last) cause = refusal.message + "; then " + cause;
    return new OncelyException(refusal == null ? code : refusal.code, what + ": " + cause);
  }

  private void run() {
    int failedRounds = 0;
    while (!closed) {
      try {
        sleepUntilDue(failedRounds);
        failedRounds = askAnyInstance() ? 0 : failedRounds + 1;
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

  private boolean askAnyInstance() {
    for (int tried = 0; tried < instances.size() && !closed; tried++) {
      Instance instance = instances.get(current);
      if (clock.monotonicMs() >= notBeforeMs.getOrDefault(instance, Long.MIN_VALUE)) {
        Failure failure = ask(instance, false, MAX_REQUEST_MS);
        if (note(instance, failure)) {
          log(failure == null ? Level.INFO : Level.WARNING,
              failure == null ? instance.url + " answers again" : failure.message);
        }
        if (failure == null) return true;
      }
      current = (current + 1) % instances.size();
    }
    return false;
  }

  /** Makes one attempt with a new nonce, and returns null if it succeeds. */
  private Failure ask(Instance instance, boolean release, long limitMs) {
    String nonce = UUID.randomUUID().toString().replace("-", "");
    Map<String, Object> request = new HashMap<>();
    Moment sent;
    long timeoutMs;
    lock.lock();
    try {
      sent = clock.now();
      timeoutMs = Math.max(100, Math.min(limitMs, needs.describe(request, sent)));
      request.put("receipt", receipt);
    } finally {
      lock.unlock();
    }
    request.put("nonce", nonce);
    request.put("namespace", namespace);
    request.put("wait_ms", timeoutMs);
    int status = 0;
    try {
      Instance.Reply reply =
          instance.post(release ? path + "/release" : path, Json.write(request), timeoutMs);
      status = reply.status();
      return handle(instance, status, new Json(reply.body()), nonce, release ? null : sent);
    } catch (IOException e) {
      return failure(instance, 0, UNAVAILABLE, e.getMessage());
    } catch (InterruptedException e) {
      if (release) Thread.currentThread().interrupt();
      return failure(instance, 0, UNAVAILABLE, "the request was interrupted");
    } catch (OncelyException e) {
      return failure(instance, 409, e.code(), e.getMessage());
    } catch (IllegalArgumentException e) {
      return failure(instance, status == 200 ? 0 : status, UNAVAILABLE,
          "the reply with status " + status + " is not Oncely's (" + e.getMessage()
              + "); check the URL");
    }
  }

  /** Applies a reply. For a release, {@code sent} is null and the reply brings nothing. */
  private Failure handle(Instance instance, int status, Json reply, String nonce, Moment sent) {
    boolean ours = nonce.equals(reply.string("nonce"));
    Json.check(ours || status != 200 && !reply.has("nonce"), "it has the wrong nonce");
    lock.lock();
    try {
      if (ours && reply.has("receipt")) receipt = reply.string("receipt");
      if (status == 200) {
        if (sent != null) needs.accept(reply, sent);
        opened = true;
        return null;
      }
      if (reply.isTrue("revoked")) needs.revoke();
      if (reply.has("retry_ms")) {
        long retryMs = Math.min(reply.number("retry_ms", 0, Long.MAX_VALUE), 60_000);
        notBeforeMs.put(instance, clock.monotonicMs() + retryMs);
      }
      String code = reply.string("code");
      Json.check(code != null, "it has no code");
      return failure(instance, status, code, code + ": " + reply.string("detail"));
    } finally {
      lock.unlock();
    }
  }

  private Failure failure(Instance instance, int status, String code, String cause) {
    return new Failure(status, code, instance.url + ": " + cause, clock.now());
  }

  /** Notes an attempt's outcome, wakes the callers, and tells whether it is news for the log. */
  private boolean note(Instance instance, Failure failure) {
    lock.lock();
    try {
      changed.signalAll();
      boolean wasFailing = last != null;
      last = failure;
      if (failure == null) {
        failures.clear();
        refusal = null;
        attempts = 0;
        return wasFailing;
      }
      if (attempts++ == 0) failingSince = failure.at;
      if (failure.needsAction() && !failure.code.equals(UNAVAILABLE)
          || failure.code.equals("no_free_node")) {
        refusal = failure;
      }
      Failure before = failures.put(instance, failure);
      return !closed && (before == null || !before.code.equals(failure.code));
    } finally {
      lock.unlock();
    }
  }

  private void join(long ms) {
    boolean interrupted = Thread.interrupted();
    try {
      thread.join(ms);
    } catch (InterruptedException e) {
      interrupted = true;
    }
    if (interrupted) Thread.currentThread().interrupt();
  }

  private static void log(Level level, String message) {
    try {
      LOG.log(level, message);
    } catch (RuntimeException ignored) {
      // A broken logger must not stop the renewals, and there is nowhere else to report it.
    }
  }
}
