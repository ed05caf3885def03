package oncely;

import static org.junit.Assert.assertEquals;

import java.time.Instant;
import org.junit.Test;

public class LayoutTest {
  private static final Layout SMALL = new Layout(1_000, 10, 8, 4, 4, 0, 4);

  private static Instant ms(long unixMs) {
    return Instant.ofEpochMilli(unixMs);
  }

  @Test
  public void decomposesOnlyWhatFits() {
    assertEquals(new Layout.Parts(ms(1_030), 1, 2), SMALL.decompose(0x0321));
    Checks.fails("invalid_id", () -> SMALL.decompose(0x10000));
    Checks.fails("invalid_id", () -> Layout.DEFAULT.decompose(-1));
    assertEquals(1_023, new Layout(0, 1, 42, 10, 12, 12, 0).decompose(-1).node());
  }

  @Test
  public void rangeCoversTheTicksThatOverlap() {
    assertEquals(new Layout.Range(0x100, 0x2ff), SMALL.range(ms(1_019), ms(1_030)));
    assertEquals(new Layout.Range(0x100, 0x3ff), SMALL.range(ms(1_019), ms(1_030).plusNanos(1)));
    assertEquals(
        new Layout.Range(0, Long.MAX_VALUE), Layout.DEFAULT.range(Instant.MIN, Instant.MAX));
    assertEquals(new Layout.Range(1, 0), SMALL.range(ms(1_015), ms(1_015)));
    assertEquals(new Layout.Range(1, 0), SMALL.range(ms(0), ms(1_000)));
  }

  @Test
  public void rangeOfA64BitLayoutEndsAtTheLastIdThatCanBeMinted() {
    Layout wide = new Layout(0, 1, 42, 10, 12, 12, 0);
    assertEquals(new Layout.Range(5L << 22, Long.MAX_VALUE), wide.range(ms(5), Instant.MAX));
    assertEquals(new Layout.Range(1, 0), wide.range(ms(1L << 41), Instant.MAX));
  }

  @Test
  public void refusesNumbersThatMakeNoLayout() {
    Checks.fails("invalid_argument", () -> new Layout(0, 1, 41, 10, 12, 0, 0));
    Checks.fails("invalid_argument", () -> new Layout(0, 1, 41, 10, 12, 12, 10));
    Checks.fails("invalid_argument", () -> new Layout(0, 1, 43, 10, 12, 12, 0));
    Checks.fails("invalid_argument", () -> new Layout(0, 0, 41, 10, 12, 12, 0));
    Checks.fails("invalid_argument", () -> new Layout(0, 1L << 40, 41, 10, 12, 12, 0));
  }
}
