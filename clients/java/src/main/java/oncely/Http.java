package oncely;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.ConnectException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeoutException;

/** Sends requests, with a bound on the time of each exchange and on the size of its reply. */
final class Http {
  record Reply(int status, String body) {}

  final String token;
  private volatile HttpClient client;

  Http(Options options) {
    token = options.token;
    HttpClient.Builder builder = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1);
    builder.proxy(HttpClient.Builder.NO_PROXY).followRedirects(HttpClient.Redirect.NEVER);
    if (options.tls != null) builder.sslContext(options.tls);
    // The default executor is a pool, whose threads would outlive the generator.
    client = builder.executor(Runnable::run).build();
  }

  Reply post(String url, String json, long timeoutMs) throws IOException, InterruptedException {
    HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(url));
    // This later timeout frees a connection that the interrupt has missed.
    request.timeout(Duration.ofMillis(2 * timeoutMs)).header("Content-Type", "application/json");
    if (token != null) request.header("Authorization", "Bearer " + token);
    request.POST(HttpRequest.BodyPublishers.ofString(json));
    ByteArrayOutputStream body = new ByteArrayOutputStream();
    var reader = BodyHandlers.ofByteArrayConsumer(part -> {
      part.ifPresent(body::writeBytes);
      Json.check(body.size() <= 65_536, "the reply is over 64 KiB");
    });
    int status = within(timeoutMs, () -> client.send(request.build(), reader).statusCode());
    return new Reply(status, body.toString(UTF_8));
  }

  /** Java 17 cannot close an HttpClient. Its thread ends once the client has been collected. */
  void close() throws InterruptedException {
    Object last = client;
    client = null;
    if (!(last instanceof AutoCloseable open)) return;
    try {
      within(200, () -> {
        open.close();
        return null;
      });
    } catch (IOException ignored) {
      // The interrupt at the timeout makes the client drop its requests and end.
    }
  }

  /** Makes a thread that keeps no JVM alive, and takes no thread-local values from its creator. */
  static Thread daemon(String name, Runnable work) {
    Thread thread = new Thread(null, work, name, 0, false);
    thread.setDaemon(true);
    return thread;
  }

  /**
   * HttpClient's own timeout leaves out the name's lookup and the body. Its sendAsync needs the
   * common pool, which an application can fill. So the work gets a thread of its own.
   */
  private static <T> T within(long ms, Callable<T> work) throws IOException, InterruptedException {
    FutureTask<T> task = new FutureTask<>(work);
    daemon("oncely-request", task).start();
    try {
      return task.get(ms, MILLISECONDS);
    } catch (TimeoutException e) {
      throw new IOException("no reply within " + ms + " ms");
    } catch (ExecutionException e) {
      throw new IOException(e.getCause() instanceof ConnectException
              ? "cannot connect; check the host's name and the port, and that the service runs"
              : e.getCause() + "; check that this is its HTTP port, and whether it uses https://");
    } finally {
      task.cancel(true);
    }
  }
}
