package oncely;

import static oncely.OncelyException.checkArgument;

import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.locks.Lock;
import java.util.function.BooleanSupplier;
import oncely.Clock.Moment;

/** Speaks the wire protocol for one generator, and fails over between the service's instances. */
final class Service {
  static final long MAX_REQUEST_MS = 5_000;
  static final String UNAVAILABLE = "registry_unavailable";
  private static final System.Logger LOG = System.getLogger("oncely");

  /** What a generator asks for. Each method is called with the generator's lock held. */
  interface Needs {
    long dueInMs(Moment now);

    /** Adds the generator's members to a request, and returns how long to wait for the reply. */
    long describe(Map<String, Object> request, Moment now);

    void accept(Json reply, Moment sent);

    default void revoke() {}
  }

  /** The status is 0 if no proper reply came. The instance is left alone until notBeforeMs. */
  record Failure(int status, String code, String message, long notBeforeMs) {}

  final Http http;
  private final List<String> urls = new ArrayList<>();
  private final Failure[] failures;
  private final Needs needs;
  private final Lock lock;
  private final String namespace;
  private final Clock clock;
  private volatile String receipt;
  private volatile int current;

  Service(String list, Options options, String path, Needs needs, Lock lock) {
    checkArgument(list != null && list.length() <= 8_192,
        "give the service's URL, or several with commas, in at most 8,192 characters");
    for (String url : list.split(",", -1)) urls.add(checked(url.strip(), options) + path);
    failures = new Failure[urls.size()];
    this.needs = needs;
    this.lock = lock;
    namespace = options.namespace;
    clock = options.clock;
    http = new Http(options);
  }

  /** Asks each instance in turn. Returns the last failure of each, or none if one succeeds. */
  List<Failure> askAny(BooleanSupplier closed) throws InterruptedException {
    for (int tried = 0; tried < urls.size(); tried++) {
      if (closed.getAsBoolean()) throw new InterruptedException();
      Failure before = failures[current];
      if (before == null || clock.monotonicMs() >= before.notBeforeMs) {
        Failure failure = ask(urls.get(current), false, MAX_REQUEST_MS);
        failures[current] = failure;
        if (failure == null) {
          if (before != null) log(Level.INFO, urls.get(current) + " answers again");
          return List.of();
        }
        boolean news = before == null || !before.code.equals(failure.code);
        if (news) log(Level.WARNING, failure.message);
      }
      current = (current + 1) % urls.size();
    }
    return List.of(failures);
  }

  /** Offers the release to each instance in turn, for up to 3 s in all. */
  void release() throws InterruptedException {
    long end = clock.monotonicMs() + 3_000;
    for (int tried = 0; tried < urls.size() && clock.monotonicMs() < end; tried++) {
      String url = urls.get((current + tried) % urls.size()) + "/release";
      Failure failure = ask(url, true, Math.min(2_000, end - clock.monotonicMs()));
      if (failure == null) return;
      log(Level.WARNING, "The node was not released: " + failure.message);
    }
  }

  /** Makes one attempt with a new nonce, and returns null if it succeeds. */
  private Failure ask(String url, boolean release, long limitMs) throws InterruptedException {
    String nonce = UUID.randomUUID().toString().replace("-", "");
    Map<String, Object> request = new HashMap<>(Map.of("nonce", nonce));
    request.put("namespace", namespace);
    request.put("receipt", receipt);
    Moment sent = clock.now();
    long timeoutMs;
    lock.lock();
    try {
      timeoutMs = Math.max(100, Math.min(limitMs, needs.describe(request, sent)));
    } finally {
      lock.unlock();
    }
    request.put("wait_ms", timeoutMs);
    try {
      return apply(url, http.post(url, Json.write(request), timeoutMs), nonce, release, sent);
    } catch (IOException e) {
      return failure(url, 0, UNAVAILABLE, e.getMessage(), 0);
    }
  }

  private Failure apply(String url, Http.Reply answer, String nonce, boolean release, Moment sent) {
    int status = answer.status();
    lock.lock();
    try {
      Json reply = new Json(answer.body());
      boolean ours = nonce.equals(reply.string("nonce"));
      if (!ours && (status == 200 || reply.has("nonce"))) {
        return failure(url, 0, UNAVAILABLE, "the reply has the wrong nonce", 0);
      }
      if (ours && reply.has("receipt")) receipt = reply.string("receipt");
      if (status == 200) {
        if (!release) needs.accept(reply, sent);
        return null;
      }
      if (ours && reply.isTrue("revoked")) needs.revoke();
      long retryMs = ours && reply.has("retry_ms") ? reply.number("retry_ms", 0, 1L << 53) : 0;
      String code = reply.string("code");
      Json.check(code != null, "it has no code");
      return failure(url, status, code, code + ": " + reply.string("detail"), retryMs);
    } catch (OncelyException | IllegalArgumentException e) {
      if (e instanceof OncelyException refusal && refusal.code().equals("namespace_mismatch")) {
        return failure(url, 409, refusal.code(), e.getMessage(), 0);
      }
      String cause = "the reply with status " + status + " is not Oncely's: " + e.getMessage();
      return failure(url, status, UNAVAILABLE, cause, 0);
    } finally {
      lock.unlock();
    }
  }

  private Failure failure(String url, int status, String code, String cause, long retryMs) {
    String why = switch (status) {
      case 401 ->
        (http.token == null ? "no token was given" : "the token is wrong")
            + "; give the service's token to Options.token";
      case 404, 405 -> "the URL's path is wrong, or the service's release is too old for clients";
      default -> cause;
    };
    long notBeforeMs = clock.monotonicMs() + Math.min(retryMs, 60_000);
    return new Failure(status, code, url + ": " + why, notBeforeMs);
  }

  /** The messages give the URL's place in the list, since a wrong URL may hold a password. */
  private String checked(String url, Options options) {
    String name = "URL " + (urls.size() + 1);
    checkArgument(url.matches("https?://.*"),
        name + " must start with http:// (for oncely://) or https:// (for oncelys://)");
    checkArgument(options.tls == null || url.startsWith("https:"),
        "Options.tls is set, so " + name + " must start with https://");
    checkArgument(
        !url.matches(".*[@?#].*"), name + " has @, ? or #; give a token to Options.token");
    try {
      URI uri = new URI(url);
      if (uri.getHost() != null && uri.getPort() != 0 && uri.getPort() <= 65_535) {
        return url.replaceFirst("/+$", "");
      }
    } catch (URISyntaxException ignored) {
      // Its message quotes the URL.
    }
    throw new OncelyException("invalid_argument",
        name + " must go on with HOST[:PORT][/PATH], with a port from 1 to 65535 and no _ in HOST");
  }

  private static void log(Level level, String message) {
    try {
      LOG.log(level, message);
    } catch (RuntimeException ignored) {
      // A broken logger must not stop the renewals, and there is nowhere else to report it.
    }
  }
}
