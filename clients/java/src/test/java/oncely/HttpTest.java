package oncely;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Semaphore;
import org.junit.After;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

public class HttpTest {
  @Rule public final Timeout timeout = Timeout.seconds(60);
  private final StringBuffer request = new StringBuffer();
  private final CountDownLatch left = new CountDownLatch(1);
  private final Http http = new Http(new Options().token(" t0ken\n"));

  @After
  public void close() throws InterruptedException {
    http.close();
  }

  /** Answers with {@code start}, and then with {@code rest} every 5 ms until the client leaves. */
  private Http.Reply post(String start, String rest, long timeoutMs)
      throws IOException, InterruptedException {
    try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"))) {
      Http.daemon("server", () -> serve(server, start, rest)).start();
      return http.post("http://127.0.0.1:" + server.getLocalPort() + "/v1/x", "{}", timeoutMs);
    }
  }

  private void serve(ServerSocket server, String start, String rest) {
    try (Socket socket = server.accept()) {
      InputStream in = socket.getInputStream();
      while (request.indexOf("{}") < 0) request.append((char) in.readNBytes(1)[0]);
      socket.getOutputStream().write(start.getBytes(UTF_8));
      while (rest != null) {
        socket.getOutputStream().write(rest.getBytes(UTF_8));
        Thread.sleep(5);
      }
    } catch (IOException | InterruptedException e) {
      left.countDown();
    }
  }

  private String failure(String start, String rest, long timeoutMs) {
    return assertThrows(IOException.class, () -> post(start, rest, timeoutMs)).getMessage();
  }

  @Test
  public void sendsTheTrimmedTokenAndFollowsNoRedirect() throws Exception {
    assertEquals(new Http.Reply(307, "ab"),
        post("HTTP/1.1 307 Moved\r\nLocation: /\r\ncontent-length: 2\r\n\r\nab", null, 30_000));
    assertTrue(request.toString().startsWith("POST /v1/x HTTP/1.1\r\n"));
    assertTrue(request.toString().contains("\r\nAuthorization: Bearer t0ken\r\n"));
    assertEquals(-1, request.indexOf("Upgrade"));
  }

  @Test
  public void timeoutCoversATricklingBodyAndClosesTheConnection() throws InterruptedException {
    assertEquals("no reply within 1000 ms", failure("HTTP/1.1 200 OK\r\n\r\n", " ", 1_000));
    left.await();
  }

  @Test
  public void timeoutClosesAConnectionWhoseHandshakeHangs() throws IOException {
    try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"))) {
      String url = "https://127.0.0.1:" + server.getLocalPort();
      assertThrows(IOException.class, () -> http.post(url, "{}", 1_000));
      try (Socket socket = server.accept()) {
        socket.setSoTimeout(30_000);
        assertEquals(-1, new String(socket.getInputStream().readAllBytes(), UTF_8).indexOf("t0k"));
      }
    }
  }

  @Test
  public void boundsTheBodyAndClosesTheConnection() throws InterruptedException {
    assertTrue(failure("HTTP/1.1 200 OK\r\n\r\n", "x".repeat(40_000), 30_000).contains("64 KiB"));
    left.await();
  }

  @Test
  public void replyThatIsNotHttpBringsAdvice() {
    assertTrue(failure("-ERR unknown\r\n", null, 30_000).contains("its HTTP port"));
  }

  @Test
  public void worksWhileTheApplicationFillsTheCommonPool() throws Exception {
    Semaphore gate = new Semaphore(0);
    int threads = ForkJoinPool.getCommonPoolParallelism();
    for (int i = 0; i < threads; i++) {
      ForkJoinPool.commonPool().execute(gate::acquireUninterruptibly);
    }
    try {
      Checks.eventually(() -> gate.getQueueLength() == threads);
      assertEquals("ab", post("HTTP/1.0 200 OK\r\n\r\nab", null, 30_000).body());
    } finally {
      gate.release(threads);
    }
  }
}
