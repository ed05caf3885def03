package oncely;

import static oncely.Checks.eventually;
import static oncely.Checks.fails;
import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

public class TicketsTest {
  @Rule public final Timeout timeout = Timeout.seconds(60);
  private final FakeClock clock = new FakeClock();

  private Tickets open(FakeService service) {
    Options options = new Options();
    options.clock = clock;
    return Tickets.open(service.url, "orders", options);
  }

  @Test
  public void threadsGetEachTicketOnce() throws IOException {
    try (FakeService service = new FakeService(); Tickets tickets = open(service)) {
      long[] taken = LongStream.range(0, 100_000).parallel().map(i -> tickets.next()).toArray();
      assertArrayEquals(LongStream.range(0, 100_000).map(i -> 1 + 2 * i).toArray(),
          LongStream.of(taken).sorted().toArray());
    }
  }

  @Test
  public void blocksAreFetchedAtHalfAndSizedToLastTenSeconds() throws IOException {
    try (FakeService service = new FakeService(); Tickets tickets = open(service)) {
      tickets.batch(1_001);
      clock.pass(10_000);
      tickets.batch(1_999);
      eventually(() -> service.requests.size() == 3);
      assertEquals(List.of(1_000L, 4_000L, 2_000L),
          service.requests.stream().map(request -> request.number("count", 0, 1 << 30)).toList());
    }
  }

  @Test
  @SuppressWarnings("try") // The test closes the counter itself.
  public void stockOutlastsAnOutageAndClosingEndsIt() throws IOException {
    try (FakeService service = new FakeService(); Tickets tickets = open(service)) {
      service.refuse(409, "counter_missing", Map.of());
      service.edit = service.edit.andThen(reply -> clock.pass(3_000));
      assertEquals(1_999, tickets.batch(1_000)[999]);
      fails("counter_missing", tickets::next);
      service.edit = reply -> reply.put("first", "9007199254740993");
      clock.pass(60_000);
      // A refusal may still be on its way, and fails the calls until the next request.
      eventually(() -> {
        try {
          assertEquals(9_007_199_254_740_993L, tickets.next());
          return true;
        } catch (OncelyException refusal) {
          return false;
        }
      });
      tickets.close();
      fails("closed", tickets::next);
    }
  }

  @Test
  public void waitsThroughTheRefusalsOfACounterWithAMaxRate() throws IOException {
    try (FakeService service = new FakeService(); Tickets tickets = open(service)) {
      service.edit = reply -> {
        if (service.requests.size() > 3) return;
        reply.putAll(Map.of("status", 503, "code", "registry_unavailable", "detail", "max-rate"));
      };
      Checks.assertRising(tickets.batch(1_001));
      assertEquals(5, service.requests.size());
    }
  }

  @Test
  public void refusesABlockThatWouldOverflow() throws IOException {
    try (FakeService service = new FakeService()) {
      service.edit = reply -> {
        reply.put("first", Long.toString(Long.MAX_VALUE - 5));
        clock.pass(5_000);
      };
      fails("registry_unavailable", () -> open(service));
    }
  }
}
