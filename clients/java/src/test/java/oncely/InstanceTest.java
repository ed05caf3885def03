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
import org.junit.Test;

public class InstanceTest {
  private final StringBuffer request = new StringBuffer();

  /** Answers with {@code start}, and then with {@code rest} every 5 ms until the client leaves. */
  private Instance.Reply post(String start, String rest, long timeoutMs)
      throws IOException, InterruptedException {
    try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"))) {
      Instance.daemon("server", () -> serve(server, start, rest)).start();
      String url = "http://127.0.0.1:" + server.getLocalPort() + "/ids/";
      return new Instance(url, new Options().token("t0ken\n")).post("/v1/x", "{}", timeoutMs);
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
    } catch (IOException | InterruptedException ignored) {
      // The client has left, which ends the reply.
    }
  }

  private String failure(String start, String rest, long timeoutMs) {
    return assertThrows(IOException.class, () -> post(start, rest, timeoutMs)).getMessage();
  }

  @Test
  public void sendsThePrefixAndTheTokenAndStopsAtTheLength() throws Exception {
    assertEquals(new Instance.Reply(302, "ab"),
        post("HTTP/1.1 302 Found\r\nLocation: /\r\ncontent-length: 2\r\n\r\nab", "c", 30_000));
    assertTrue(request.toString().startsWith("POST /ids/v1/x HTTP/1.1\r\n"));
    assertTrue(request.toString().contains("\r\nAuthorization: Bearer t0ken\r\n"));
  }

  @Test
  public void readsAReplyThatEndsWithTheConnection() throws Exception {
    assertEquals("ab", post("HTTP/1.0 200 OK\r\n\r\nab", null, 30_000).body());
  }

  @Test(timeout = 30_000)
  public void timeoutCoversATricklingBody() {
    assertEquals("no reply within 200 ms", failure("HTTP/1.1 200 OK\r\n\r\n", " ", 200));
  }

  @Test
  public void boundsTheHeadAndTheBody() {
    String much = "x".repeat(40_000);
    assertTrue(failure("HTTP/1.1 200 OK\r\n\r\n", much, 30_000).contains("64 KiB"));
    request.setLength(0);
    assertTrue(failure("HTTP/1.1 200 OK\r\n", much, 30_000).contains("64 KiB"));
  }
}
