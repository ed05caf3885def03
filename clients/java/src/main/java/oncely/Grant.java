package oncely;

/** The ticks [from, until) of one node, as the service gave them in one reply. */
record Grant(Layout layout, int node, long from, long until, boolean continued, long validMs,
    long renewMs, long driftTicks) {
  private static final long LARGEST = 1L << 53;

  /** Checks every number, so that no field of an ID can spill into another. */
  static Grant read(Json reply) {
    Layout layout = new Layout(reply.number("epoch_ms", 0, LARGEST),
        reply.number("tick_ms", 1, LARGEST), (int) reply.number("time_bits", 1, 62),
        (int) reply.number("node_bits", 1, 24), (int) reply.number("sequence_bits", 1, 31),
        (int) reply.number("node_shift", 0, 31), (int) reply.number("sequence_shift", 0, 24));
    return new Grant(layout, (int) reply.number("node", 0, (1L << layout.nodeBits()) - 1),
        reply.number("from", 0, LARGEST),
        Math.min(reply.number("until", 0, LARGEST), layout.endTick()), reply.isTrue("continued"),
        reply.number("valid_ms", 0, LARGEST), reply.number("renew_ms", 0, LARGEST),
        reply.number("drift_ticks", 0, LARGEST));
  }
}
