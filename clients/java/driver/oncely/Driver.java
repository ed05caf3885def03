package oncely;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/**
 * Lets the conformance suite drive the client, with one command a line. It is in the client's
 * package so that it can step the wall clock, and it is no part of the jar.
 */
public final class Driver {
  private final String[] arguments;
  private final Map<String, Tickets> counters = new HashMap<>();
  private volatile long offsetMs;
  private Snowflake ids;
  private Run run;

  private Driver(String[] arguments) {
    this.arguments = arguments;
  }

  public static void main(String[] arguments) throws IOException {
    Driver driver = new Driver(arguments);
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line = in.readLine(); line != null; line = in.readLine()) {
      String answer;
      try {
        answer = "ok " + driver.obey(line.strip().split(" +"));
      } catch (OncelyException e) {
        answer = "error " + e.code() + " " + e.getMessage();
      } catch (IOException | GeneralSecurityException | InterruptedException | RuntimeException e) {
        answer = "error driver " + e;
      }
      System.out.println(answer.replaceAll("[\r\n]", " ").strip());
      System.out.flush();
    }
  }

  private String obey(String[] words)
      throws IOException, GeneralSecurityException, InterruptedException {
    String command = words[0];
    if (command.equals("open")) {
      ids = Snowflake.open(arguments[0], options());
    } else if (command.equals("next")) {
      return join(LongStream.generate(ids::next).limit(Long.parseLong(words[1])));
    } else if (command.equals("batch")) {
      return join(LongStream.of(ids.batch(Integer.parseInt(words[1]))));
    } else if (command.equals("step")) {
      offsetMs = Long.parseLong(words[1]);
    } else if (command.equals("run")) {
      run = new Run(ids, words[1]);
    } else if (command.equals("stop")) {
      return run.stop();
    } else if (command.equals("block")) {
      Thread.sleep(Long.parseLong(words[1]));
      return Long.toString(ids.next());
    } else if (command.equals("tickets")) {
      return tickets(words[1], Integer.parseInt(words[2]));
    } else if (command.equals("decompose")) {
      Layout.Parts parts = layout().decompose(parseId(words[1]));
      return parts.time().toEpochMilli() + " " + parts.node() + " " + parts.sequence();
    } else if (command.equals("range")) {
      Layout.Range range = layout().range(time(words[1]), time(words[2]));
      return join(LongStream.of(range.first(), range.last()));
    } else if (command.equals("close")) {
      if (ids != null) ids.close();
      counters.values().forEach(Tickets::close);
    } else {
      throw new IllegalArgumentException("unknown command " + command);
    }
    return "";
  }

  private String tickets(String name, int count) throws IOException, GeneralSecurityException {
    if (!counters.containsKey(name)) {
      counters.put(name, Tickets.open(arguments[0], name, options()));
    }
    Tickets counter = counters.get(name);
    long[] singles = LongStream.generate(counter::next).limit(count / 2).toArray();
    long[] rest = counter.batch(count - count / 2);
    return join(LongStream.concat(LongStream.of(singles), LongStream.of(rest)));
  }

  private Layout layout() {
    return ids == null ? Layout.DEFAULT : ids.layout();
  }

  private Options options() throws IOException, GeneralSecurityException {
    Map<String, String> given = new HashMap<>();
    for (int i = 1; i < arguments.length; i++) {
      String[] pair = arguments[i].split("=", 2);
      given.put(pair[0], pair[1]);
    }
    Options options = new Options().token(given.get("token")).label(given.get("label"));
    options.namespace(given.get("namespace"));
    if (given.containsKey("ca")) options.tls(trusting(given.get("ca")));
    if (given.containsKey("max_wait_ms")) options.maxWait(duration(given.get("max_wait_ms")));
    if (given.containsKey("start_timeout_ms")) {
      options.startTimeout(duration(given.get("start_timeout_ms")));
    }
    options.clock = new Clock() {
      @Override
      long wallMs() {
        return super.wallMs() + offsetMs;
      }
    };
    return options;
  }

  private static SSLContext trusting(String file) throws IOException, GeneralSecurityException {
    KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
    store.load(null, null);
    try (InputStream in = new FileInputStream(file)) {
      store.setCertificateEntry(
          "ca", CertificateFactory.getInstance("X.509").generateCertificate(in));
    }
    TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
    trust.init(store);
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(null, trust.getTrustManagers(), null);
    return context;
  }

  private static long parseId(String text) {
    try {
      return text.startsWith("-") ? Long.parseLong(text) : Long.parseUnsignedLong(text);
    } catch (NumberFormatException e) {
      throw new OncelyException("invalid_id", text + " is no 64-bit number");
    }
  }

  private static Duration duration(String ms) {
    return Duration.ofMillis(Long.parseLong(ms));
  }

  private static Instant time(String unixMs) {
    return Instant.ofEpochMilli(Long.parseLong(unixMs));
  }

  private static String join(LongStream numbers) {
    return numbers.mapToObj(Long::toUnsignedString).collect(Collectors.joining(" "));
  }

  /** Two threads that mint into a file until they are stopped. */
  private static final class Run {
    private final List<Thread> threads = new ArrayList<>();
    private final AtomicLong minted = new AtomicLong();
    private final AtomicLong refused = new AtomicLong();
    private final Snowflake ids;
    private final OutputStream file;
    private volatile boolean stopping;
    private volatile OncelyException fault;

    Run(Snowflake ids, String path) throws IOException {
      this.ids = ids;
      file = new FileOutputStream(path, true);
      for (int i = 0; i < 2; i++) threads.add(Http.daemon("driver-run", this::mint));
      threads.forEach(Thread::start);
    }

    String stop() throws IOException, InterruptedException {
      stopping = true;
      for (Thread thread : threads) thread.join();
      file.close();
      if (fault != null) throw fault;
      return minted + " " + refused;
    }

    private void mint() {
      long last = -1;
      try {
        while (!stopping) {
          StringBuilder lines = new StringBuilder();
          try {
            for (int i = 0; i < 20; i++) {
              long id = ids.next();
              if (id <= last) fault = new OncelyException("order", id + " came after " + last);
              last = id;
              lines.append(id).append('\n');
              minted.incrementAndGet();
            }
          } catch (OncelyException e) {
            refused.incrementAndGet();
          }
          // One write in append mode keeps the two threads' lines whole.
          file.write(lines.toString().getBytes(UTF_8));
          Thread.sleep(1);
        }
      } catch (IOException | InterruptedException e) {
        fault = new OncelyException("driver", e.toString());
      }
    }
  }
}
