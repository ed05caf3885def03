package oncely;

import static oncely.OncelyException.checkArgument;

import java.time.Instant;

/**
 * The fields of a Snowflake ID. The time comes first, and a shift counts the bits below a field.
 */
public record Layout(long epochMs, long tickMs, int timeBits, int nodeBits, int sequenceBits,
    int nodeShift, int sequenceShift) {
  /** The layout of a namespace that was created without naming one. */
  public static final Layout DEFAULT = new Layout(1_704_067_200_000L, 1, 41, 10, 12, 12, 0);

  /** The fields of one ID. The time is the start of its tick. */
  public record Parts(Instant time, int node, int sequence) {}

  /** The IDs from {@code first} to {@code last}, both included. An empty range is 1 to 0. */
  public record Range(long first, long last) {}

  /** Refuses numbers that make no layout, with {@code invalid_argument}. */
  public Layout {
    checkArgument(timeBits >= 1 && nodeBits >= 1 && nodeBits <= 24 && sequenceBits >= 1
            && sequenceBits <= 31 && timeBits <= 64 - nodeBits - sequenceBits,
        "a layout needs time bits, 1 to 24 node bits and 1 to 31 sequence bits, within 64 in all");
    checkArgument(nodeShift == sequenceBits && sequenceShift == 0
            || nodeShift == 0 && sequenceShift == nodeBits,
        "of the node and the sequence, one must have shift 0 and the other must lie just above it");
    checkArgument(
        epochMs >= 0 && epochMs < 1L << 53 && tickMs >= 1 && tickMs <= 1L << 62 >> timeBits,
        "a layout needs an epoch from 1970 on, a tick of 1 ms or more, and a life within 2^62 ms");
  }

  /** Splits an ID, or fails with {@code invalid_id} if it has more bits than this layout. */
  public Parts decompose(long id) {
    long tick = id >>> timeShift();
    if (tick >= 1L << timeBits) {
      throw new OncelyException("invalid_id",
          id + " has more bits than " + this + "; it comes from another layout, or is no ID");
    }
    return new Parts(Instant.ofEpochMilli(startOf(tick)), field(id, nodeShift, nodeBits),
        field(id, sequenceShift, sequenceBits));
  }

  /** Returns the IDs of the ticks that overlap [from, to), up to the last that can be minted. */
  public Range range(Instant from, Instant to) {
    checkArgument(from != null && to != null, "a time is null; use Instant.MIN or Instant.MAX");
    Instant start = clamp(from);
    Instant end = clamp(to);
    if (!start.isBefore(end)) return new Range(1, 0);
    long afterLastTick = tickAt(end.minusNanos(1).toEpochMilli()) + 1;
    return new Range(
        tickAt(start.toEpochMilli()) << timeShift(), (afterLastTick << timeShift()) - 1);
  }

  long tickAt(long wallMs) {
    return Math.floorDiv(wallMs - epochMs, tickMs);
  }

  long startOf(long tick) {
    return epochMs + tick * tickMs;
  }

  /** Returns the first tick that would overflow the time field or set the sign bit. */
  long endTick() {
    return 1L << Math.min(timeBits, 63 - timeShift());
  }

  int timeShift() {
    return nodeBits + sequenceBits;
  }

  private Instant clamp(Instant time) {
    Instant start = Instant.ofEpochMilli(epochMs);
    Instant end = Instant.ofEpochMilli(startOf(endTick()));
    if (time.isBefore(start)) return start;
    return time.isAfter(end) ? end : time;
  }

  private static int field(long id, int shift, int bits) {
    return (int) (id >>> shift & (1L << bits) - 1);
  }
}
