package oncely;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static oncely.OncelyException.checkArgument;

import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;

/**
 * Sends HTTP requests to one instance of the service, on a new connection each time.
 *
 * <p>The JDK's own clients do not fit. Java 17's HttpClient cannot be closed, so its thread
 * outlives an undeployed application. HttpURLConnection has no timeout for a whole request.
 */
final class Instance {
  private static final int MAX_REPLY_BYTES = 65_536;
  private static final Pattern URL = Pattern.compile(
      "(https?)://(([\\w.-]+|\\[[\\p{XDigit}:.]+])(?::(\\d{1,5}))?)(/[\\w./~%:+=-]*?)??/*");
  private static final Pattern STATUS = Pattern.compile("HTTP/1\\.[01] (\\d{3})");
  private static final Pattern LENGTH = Pattern.compile("(?im)^content-length: *(\\d{1,9}) *$");
  private static final Pattern CHUNKED = Pattern.compile("(?im)^transfer-encoding: *chunked");

  record Reply(int status, String body) {}

  final String url;
  private final boolean secure;
  private final String host;
  private final int port;
  private final String prefix;
  private final String headers;
  private final SSLContext tls;

  Instance(String url, Options options) {
    Matcher parts = URL.matcher(url);
    // The message leaves the URL out, since a wrong one may hold a password.
    checkArgument(parts.matches(),
        "each URL must be the service's, as http://HOST:PORT or https://HOST:PORT with an optional"
            + " path; a token goes in the options");
    this.url = url;
    secure = parts.group(1).equals("https");
    host = parts.group(3);
    port = parts.group(4) != null ? Integer.parseInt(parts.group(4)) : secure ? 443 : 80;
    checkArgument(port >= 1 && port <= 65_535, "the port of " + url + " must be from 1 to 65535");
    checkArgument(secure || options.tls == null, "TLS is set, so " + url + " must use https://");
    prefix = parts.group(5) == null ? "" : parts.group(5);
    headers = "Host: " + parts.group(2) + "\r\nConnection: close\r\n"
        + "Content-Type: application/json\r\n"
        + (options.token == null ? "" : "Authorization: Bearer " + options.token + "\r\n");
    tls = options.tls;
  }

  /** Makes a thread that keeps no JVM alive, and takes no thread-local values from its creator. */
  static Thread daemon(String name, Runnable work) {
    Thread thread = new Thread(null, work, name, 0, false);
    thread.setDaemon(true);
    return thread;
  }

  /** A thread of its own lets the timeout cover the name's lookup, TLS and a trickling reply. */
  Reply post(String path, String json, long timeoutMs) throws IOException, InterruptedException {
    String request = "POST " + prefix + path + " HTTP/1.1\r\n" + headers
        + "Content-Length: " + json.length() + "\r\n\r\n" + json;
    try (Socket socket = new Socket(Proxy.NO_PROXY)) {
      FutureTask<Reply> exchange = new FutureTask<>(() -> exchange(socket, request));
      Thread thread = daemon("oncely-request", exchange);
      thread.start();
      thread.join(timeoutMs);
      if (!exchange.isDone()) throw new IOException("no reply within " + timeoutMs + " ms");
      return exchange.get();
    } catch (ExecutionException e) {
      throw new IOException(e.getCause());
    }
  }

  private Reply exchange(Socket plain, String request)
      throws IOException, GeneralSecurityException {
    plain.connect(new InetSocketAddress(host, port));
    plain.setTcpNoDelay(true);
    Socket socket = secure ? encrypt(plain) : plain;
    socket.getOutputStream().write(request.getBytes(ISO_8859_1));
    InputStream in = new BufferedInputStream(socket.getInputStream());
    String head = readThrough(in, "\r\n\r\n");
    Matcher status = STATUS.matcher(head);
    if (!status.lookingAt()) throw new IOException("the reply is not HTTP");
    Matcher length = LENGTH.matcher(head);
    ByteArrayOutputStream body = new ByteArrayOutputStream();
    if (CHUNKED.matcher(head).find()) {
      for (int size = chunkSize(in); size > 0; size = chunkSize(in)) {
        copy(in, size, body);
        readThrough(in, "\r\n");
      }
    } else {
      copy(in, length.find() ? Integer.parseInt(length.group(1)) : Integer.MAX_VALUE, body);
    }
    return new Reply(Integer.parseInt(status.group(1)), body.toString(UTF_8));
  }

  private Socket encrypt(Socket plain) throws IOException, GeneralSecurityException {
    SSLContext context = tls == null ? SSLContext.getDefault() : tls;
    SSLSocket socket = (SSLSocket) context.getSocketFactory().createSocket(plain, host, port, true);
    SSLParameters parameters = socket.getSSLParameters();
    parameters.setEndpointIdentificationAlgorithm("HTTPS");
    socket.setSSLParameters(parameters);
    return socket;
  }

  private static int chunkSize(InputStream in) throws IOException {
    return Integer.parseInt(readThrough(in, "\r\n").split(";")[0].strip(), 16);
  }

  private static void copy(InputStream in, int size, ByteArrayOutputStream body)
      throws IOException {
    body.write(in.readNBytes(Math.min(size, MAX_REPLY_BYTES + 1)));
    if (body.size() > MAX_REPLY_BYTES) throw new IOException("the reply is over 64 KiB");
  }

  private static String readThrough(InputStream in, String end) throws IOException {
    StringBuilder text = new StringBuilder();
    while (text.indexOf(end, text.length() - end.length()) < 0) {
      int next = in.read();
      if (next < 0) throw new IOException("the connection closed before a whole HTTP reply");
      if (text.length() == MAX_REPLY_BYTES) throw new IOException("the reply is over 64 KiB");
      text.append((char) next);
    }
    return text.toString();
  }
}
