import { integer } from "./error.js";
import { endTick, Layout } from "./layout.js";
import type { Json } from "./post.js";
import type { Now } from "./time.js";

/** The ticks `[from, until)` of a node. Its durations count from `sent`, the time of asking. */
export type Grant = Readonly<ReturnType<typeof readGrant>>;

/** Checks a reply of the service, and throws if it is not a grant. */
export function readGrant(reply: Json, sent: Now) {
  const member = (name: string, low = 0, high?: number) => integer(name, reply[name], low, high);
  const layout = new Layout({
    epochMs: member("epoch_ms", -(2 ** 52)),
    tickMs: member("tick_ms"),
    timeBits: member("time_bits"),
    nodeBits: member("node_bits"),
    sequenceBits: member("sequence_bits"),
    nodeShift: member("node_shift"),
    sequenceShift: member("sequence_shift"),
  });
  return {
    layout,
    node: member("node", 0, 2 ** layout.nodeBits - 1),
    from: member("from"),
    until: member("until", 0, Math.min(endTick(layout), 2 ** 53)),
    continued: reply.continued === true,
    driftTicks: member("drift_ticks"),
    validMs: member("valid_ms"),
    renewMs: member("renew_ms"),
    sent,
  };
}
