package oncely;

import static java.nio.charset.StandardCharsets.UTF_8;
import static oncely.OncelyException.checkArgument;

import java.time.Duration;
import javax.net.ssl.SSLContext;

/**
 * Settings for opening a generator, as in {@code new Options().token(token).label("orders")}. A
 * generator copies them when it opens. Null means none for a token, a label and a namespace.
 */
public final class Options {
  String token;
  SSLContext tls;
  String label;
  String namespace;
  long maxWaitMs = 1_000;
  long startTimeoutMs = 90_000;
  Clock clock = new Clock();

  /** Starts with the defaults. */
  public Options() {}

  /** Sets the service's token. White space around it, such as a file's last newline, is dropped. */
  public Options token(String value) {
    checkArgument(value == null || value.strip().matches("[ -~]{1,4096}"),
        "the token must be 1 to 4,096 printable ASCII characters, or null for none");
    token = value == null ? null : value.strip();
    return this;
  }

  /** Sets the trust for https URLs. Null means the JVM's default. Host names are always checked. */
  public Options tls(SSLContext value) {
    tls = value;
    return this;
  }

  /** Sets a name that operators see beside this generator's node. */
  public Options label(String value) {
    checkArgument(value == null || value.getBytes(UTF_8).length <= 100,
        "the label must be at most 100 bytes");
    label = value;
    return this;
  }

  /** Makes the generator refuse a service that serves any other namespace. */
  public Options namespace(String value) {
    checkArgument(value == null || !value.isEmpty(), "the namespace is empty; give a name or null");
    namespace = value;
    return this;
  }

  /** Sets how long {@link Snowflake#next} may wait. The default is 1 s. */
  public Options maxWait(Duration value) {
    maxWaitMs = milliseconds("maxWait", value, 0);
    return this;
  }

  /** Sets how long opening waits for a service that is not ready. The default is 90 s. */
  public Options startTimeout(Duration value) {
    startTimeoutMs = milliseconds("startTimeout", value, 1);
    return this;
  }

  private static long milliseconds(String name, Duration value, long leastMs) {
    checkArgument(value != null && value.compareTo(Duration.ofMillis(leastMs)) >= 0
            && value.compareTo(Duration.ofHours(48)) <= 0,
        name + " must be from " + leastMs + " ms to 48 hours, but is " + value);
    return value.toMillis();
  }
}
