package oncely;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/** A service on loopback that gives grants and blocks. A test can alter its replies. */
final class FakeService implements AutoCloseable {
  final List<Json> requests = new CopyOnWriteArrayList<>();
  final List<Json> releases = new CopyOnWriteArrayList<>();
  final String url;
  /** Edits each reply. The member "status" sets the HTTP status. */
  volatile Consumer<Map<String, Object>> edit = reply -> {};
  private final HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
  private Object receipt = "";
  private int node;
  private long mark;
  private long ticket = 1;

  FakeService() throws IOException {
    server.createContext("/", this::answer);
    server.start();
    url = "http://127.0.0.1:" + server.getAddress().getPort();
  }

  void refuse(int status, String code, Map<String, Object> more) {
    edit = reply -> {
      reply.putAll(Map.of("status", status, "code", code, "detail", "the test says so"));
      reply.putAll(more);
    };
  }

  void mend() {
    edit = reply -> {};
  }

  @Override
  public void close() {
    server.stop(0);
  }

  private void answer(HttpExchange exchange) throws IOException {
    Json request = new Json(new String(exchange.getRequestBody().readAllBytes(), UTF_8));
    String path = exchange.getRequestURI().getPath();
    Map<String, Object> reply = new HashMap<>();
    reply.putAll(Map.of("status", 200, "nonce", request.string("nonce")));
    reply.put("receipt", "r" + requests.size());
    if (!path.startsWith("/v1/")) reply.putAll(Map.of("status", 404, "code", "not_found"));
    if (path.equals("/v1/grants")) grant(request, reply);
    if (path.equals("/v1/blocks")) {
      long count = request.number("count", 1, 10_000_000);
      reply.putAll(Map.of("first", Long.toString(ticket), "stride", 2, "count", count));
      ticket += 2 * count;
    }
    edit.accept(reply);
    receipt = reply.get("receipt");
    if (reply.get("status").equals(200) && reply.get("until") instanceof Long until) mark = until;
    (path.equals("/v1/grants/release") ? releases : requests).add(request);
    // The length 0 makes the reply chunked, as a proxy may. The real service sends a length.
    exchange.sendResponseHeaders((int) reply.get("status"), 0);
    exchange.getResponseBody().write(Json.write(reply).getBytes(UTF_8));
    exchange.close();
  }

  private void grant(Json request, Map<String, Object> reply) {
    long clock = Layout.DEFAULT.tickAt(request.number("clock_ms", 0, Long.MAX_VALUE));
    boolean continued = receipt.equals(request.string("receipt"));
    if (!continued) node++;
    reply.putAll(Map.of("node", node, "continued", continued, "from", continued ? mark : clock));
    reply.put("until", Math.max(mark, clock + 30_000));
    reply.putAll(Map.of("valid_ms", 30_000, "renew_ms", 10_000, "drift_ticks", 10));
    reply.putAll(Map.of("epoch_ms", Layout.DEFAULT.epochMs(), "tick_ms", 1, "time_bits", 41,
        "node_bits", 10, "sequence_bits", 12, "node_shift", 12, "sequence_shift", 0));
  }
}
