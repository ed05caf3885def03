package oncely;

import static oncely.Checks.eventually;
import static oncely.Checks.fails;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotEquals;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import javax.net.ssl.SSLContext;
import org.junit.After;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

public class SnowflakeTest {
  @Rule public final Timeout timeout = Timeout.seconds(60);
  private final FakeClock clock = new FakeClock();
  private final Options options = new Options().maxWait(Duration.ofHours(1));
  private FakeService service;
  private Snowflake ids;

  @Before
  public void start() throws IOException {
    service = new FakeService();
    options.clock = clock;
  }

  @After
  public void stop() {
    if (ids != null) ids.close();
    service.close();
  }

  private void open() {
    ids = Snowflake.open(service.url, options);
  }

  private boolean mints() {
    try {
      return ids.next() > 0;
    } catch (OncelyException e) {
      return false;
    }
  }

  private static List<Thread> clientThreads() {
    return Thread.getAllStackTraces()
        .keySet()
        .stream()
        .filter(thread -> thread.getName().startsWith("oncely-"))
        .toList();
  }

  @Test
  public void waitsForTheRenewalAfterAPause() {
    open();
    ids.next();
    clock.pass(60_000);
    assertEquals(61_000, ids.next() >> 22);
    Json renewal = service.requests.get(1);
    assertEquals("r0", renewal.string("receipt"));
    assertEquals(60_000, renewal.number("age_ms", 0, 1 << 30));
    assertEquals(1_001, renewal.number("first_unused", 0, 1 << 30));
    assertNotEquals(service.requests.get(0).string("nonce"), renewal.string("nonce"));
  }

  @Test
  public void renewsAfterAFreezeThatStoppedTheMonotonicClock() {
    open();
    clock.monotonicMs += 100;
    clock.wallMs += 60_000;
    assertEquals(61_000, ids.next() >> 22);
  }

  @Test
  public void doesNotSpinOnGrantsThatAreUseless() {
    service.edit = reply -> reply.putAll(Map.of("from", 0, "until", 0));
    options.clock = new Clock();
    options.maxWait(Duration.ofMillis(5));
    long start = System.nanoTime();
    open();
    while (System.nanoTime() - start < 700e6) fails("lease_expired", ids::next);
    assertTrue(service.requests.size() <= 8 + (System.nanoTime() - start) / 1e9);
  }

  @Test
  public void revocationStopsMintingAndTheRefusalsReceiptIsKept() {
    open();
    service.refuse(503, "no_free_node", Map.of("revoked", true, "receipt", "kept"));
    clock.pass(10_000);
    eventually(() -> !mints());
    assertTrue(fails("no_free_node", ids::next).contains("the test says so"));
    service.mend();
    eventually(this::mints);
    assertEquals("kept", service.requests.get(2).string("receipt"));
  }

  @Test
  public void mintsThroughAnOutageUntilTheDeadline() {
    open();
    service.refuse(503, "registry_unavailable", Map.of());
    clock.pass(29_999);
    ids.next();
    eventually(() -> service.requests.size() > 2);
    ids.next();
    clock.pass(1);
    assertTrue(fails("lease_expired", ids::next).contains("registry_unavailable"));
  }

  /** Each fault meets a generator of its own, so that an earlier failure cannot stand in for it. */
  private void assertDiscarded(String cause, Consumer<Map<String, Object>> fault) {
    service.mend();
    open();
    service.edit = fault;
    clock.pass(60_000);
    String message = fails("lease_expired", ids::next);
    assertTrue(message, message.contains(cause));
    ids.close();
  }

  @Test
  public void discardsRepliesWithAnotherNonceOrNoneOrABadNumber() {
    assertDiscarded("wrong nonce", reply -> reply.put("nonce", "stale"));
    assertEquals("r0", service.requests.get(2).string("receipt"));
    assertDiscarded("wrong nonce", reply -> reply.remove("nonce"));
    assertDiscarded("node is out of range", reply -> reply.put("node", 1_024));
    assertDiscarded("shift 0", reply -> reply.put("node_shift", 11));
    assertDiscarded("until is no integer", reply -> reply.put("until", "soon"));
  }

  @Test
  public void refusalWithoutTheNonceNeitherRevokesNorDelaysNorGivesAReceipt() {
    open();
    service.refuse(503, "not_ready", Map.of("revoked", true, "retry_ms", 50_000, "receipt", "x"));
    service.edit = service.edit.andThen(reply -> reply.remove("nonce"));
    clock.pass(10_000);
    eventually(() -> mints() && service.requests.size() > 2);
    assertTrue(mints());
    assertEquals("r0", service.requests.get(2).string("receipt"));
  }

  @Test
  public void laterOutageReplacesTheCodeOfARefusal() {
    open();
    service.refuse(409, "clock_untrusted", Map.of());
    clock.pass(60_000);
    fails("clock_untrusted", ids::next);
    service.refuse(503, "not_ready", Map.of());
    int before = service.requests.size();
    eventually(() -> service.requests.size() > before + 2);
    fails("lease_expired", ids::next);
  }

  @Test
  public void wrongTokenOrPathBringsAdvice() {
    String wrongPath = fails("not_found", () -> Snowflake.open(service.url + "/ids/"));
    assertTrue(wrongPath.contains("/ids/v1/grants: the URL's path is wrong"));
    service.refuse(405, "method_not_allowed", Map.of());
    assertTrue(fails("method_not_allowed", this::open).contains("the service's release"));
    service.refuse(401, "unauthorized", Map.of());
    assertTrue(fails("unauthorized", this::open).matches(".*no token was given.*Options.token"));
    options.token("t0ken");
    assertTrue(fails("unauthorized", this::open).matches(".*the token is wrong.*Options.token"));
  }

  @Test
  public void waitingThreadGetsItsIdBeforeALaterCaller() throws Exception {
    open();
    ids.next();
    clock.wallMs -= 5_000;
    FutureTask<Long> earlier = new FutureTask<>(ids::next);
    Thread waiter = Http.daemon("waiter", earlier);
    waiter.start();
    eventually(() -> waiter.getState() == Thread.State.TIMED_WAITING);
    clock.wallMs += 5_001;
    long later = ids.next();
    assertTrue(earlier.get() < later);
  }

  @Test
  public void failsOverAndLeavesABusyInstanceAlone() throws IOException {
    try (FakeService busy = new FakeService()) {
      busy.refuse(503, "not_ready", Map.of("retry_ms", 50_000));
      ids = Snowflake.open(busy.url + ", " + service.url + "/", options);
      service.refuse(503, "not_ready", Map.of());
      clock.pass(10_000);
      ids.next();
      eventually(() -> service.requests.size() > 3);
      assertEquals(1, busy.requests.size());
      service.mend();
    }
  }

  @Test
  public void openingWaitsOutA503ButNotA409() {
    service.refuse(409, "clock_untrusted", Map.of());
    fails("clock_untrusted", this::open);
    service.refuse(503, "no_free_node", Map.of());
    service.edit = service.edit.andThen(reply -> clock.pass(20_000));
    fails("no_free_node", this::open);
    assertTrue(service.requests.size() >= 6);
    eventually(() -> clientThreads().isEmpty());
  }

  @Test
  public void clockDriftFailsAtOnceIfItCannotClearInTime() {
    open();
    ids.next();
    clock.wallMs -= 7_200_000;
    assertTrue(fails("clock_drift", ids::next).contains("7199990 ms"));
  }

  @Test
  public void interruptEndsOpeningButNeitherMintingNorReleasing() {
    service.refuse(503, "not_ready", Map.of());
    Thread.currentThread().interrupt();
    fails("cancelled", this::open);
    assertTrue(Thread.interrupted());
    service.mend();
    open();
    clientThreads().forEach(Thread::interrupt);
    Thread.currentThread().interrupt();
    clock.pass(60_000);
    assertEquals(61_000, ids.next() >> 22);
    ids.close();
    assertTrue(Thread.interrupted());
    assertEquals(1, service.releases.size());
  }

  @Test
  public void closingEndsAWaitAndReleasesOnceAboveEveryId() {
    open();
    AtomicLong last = new AtomicLong();
    CompletableFuture<String> minting = CompletableFuture.supplyAsync(() -> fails("closed", () -> {
      while (true) last.set(ids.next());
    }));
    eventually(() -> last.get() >> 22 == 1_010);
    ids.close();
    ids.close();
    minting.join();
    assertEquals(1, service.releases.size());
    assertEquals(1_011, service.releases.get(0).number("first_unused", 0, 1 << 30));
    fails("closed", () -> ids.batch(1));
  }

  @Test
  public void closingStopsMintingInTheMiddleOfATick() {
    open();
    ids.next();
    ids.close();
    fails("closed", ids::next);
  }

  @Test
  public void batchesRiseAcrossTicks() {
    open();
    long[] batch = ids.batch(10_000);
    Checks.assertRising(batch);
    assertEquals(batch[9_999] + 1, ids.next());
    assertEquals(0, ids.batch(0).length);
    fails("invalid_argument", () -> ids.batch(-1));
    fails("invalid_argument", () -> ids.batch(1_000_001));
  }

  @Test
  public void badSettingsAreRefusedWithoutShowingSecrets() throws Exception {
    for (String url : new String[] {null, "", "127.0.0.1:1", "http://me:s3cret@127.0.0.1:1",
             "http://127.0.0.1:1/?token=s3cret", "http://127.0.0.1:99999",
             "http://127.0.0.1:1/a s3cret", service.url + ","}) {
      assertFalse(fails("invalid_argument", () -> Snowflake.open(url)).contains("s3cret"));
    }
    assertFalse(
        fails("invalid_argument", () -> options.token("s3cret\r\nX: y")).contains("s3cret"));
    assertTrue(
        fails("invalid_argument", () -> Snowflake.open(service.url + ",oncely://127.0.0.1:1"))
            .startsWith("URL 2 must start with http://"));
    options.tls(SSLContext.getDefault());
    assertTrue(fails("invalid_argument", this::open).contains("Options.tls"));
    fails("invalid_argument", () -> options.token(" \n"));
    fails("invalid_argument", () -> options.label("\u00e9".repeat(51)));
    fails("invalid_argument", () -> options.maxWait(Duration.ofMillis(-1)));
    fails("invalid_argument", () -> options.startTimeout(Duration.ZERO));
  }

  @Test
  public void closedGeneratorThatIsStillReachableKeepsNoThread() {
    open();
    ids.close();
    eventually(() -> {
      if (Runtime.version().feature() < 21) System.gc();
      return Thread.getAllStackTraces().keySet().stream().noneMatch(
          thread -> thread.getName().matches("(oncely|HttpClient)-.*"));
    });
    fails("closed", ids::next);
  }

  @Test
  public void closedGeneratorLetsAnUndeployedApplicationBeCollected() throws Exception {
    WeakReference<ClassLoader> application = deployAndUndeploy();
    eventually(() -> {
      System.gc();
      return application.get() == null && clientThreads().isEmpty();
    });
    assertNull(application.get());
  }

  private WeakReference<ClassLoader> deployAndUndeploy() throws Exception {
    URL[] classes = {Snowflake.class.getProtectionDomain().getCodeSource().getLocation()};
    ClassLoader before = Thread.currentThread().getContextClassLoader();
    try (
        URLClassLoader loader = new URLClassLoader(classes, ClassLoader.getPlatformClassLoader())) {
      Thread.currentThread().setContextClassLoader(loader);
      Class<?> type = loader.loadClass("oncely.Snowflake");
      try (AutoCloseable opened =
               (AutoCloseable) type.getMethod("open", String.class).invoke(null, service.url)) {
        assertTrue((long) type.getMethod("next").invoke(opened) > 0);
      }
      return new WeakReference<>(loader);
    } finally {
      Thread.currentThread().setContextClassLoader(before);
    }
  }
}
