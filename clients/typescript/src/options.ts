import type { OncelyError } from "./error.js";

export interface TicketsOptions {
  /** The service's token, if it has one. It is trimmed, and must not be empty. */
  token?: string | undefined;
  /** The authorities to trust, as PEM, in place of Node's own. Every URL must be `https://`. */
  ca?: string | Uint8Array | undefined;
  /** If this is given, an instance that serves another namespace refuses. */
  namespace?: string | undefined;
  /** How long `open` waits while the service says that waiting may help. The default is 90,000. */
  startTimeoutMs?: number | undefined;
  /** Hears of failed requests, once for each code in a row. The default emits a process warning. */
  onWarning?: ((warning: OncelyError) => void) | undefined;
}

export interface SnowflakeOptions extends TicketsOptions {
  /** A name of up to 100 bytes, which operators see beside the node. */
  label?: string | undefined;
  /** How long a call may wait for a renewal or for the clock. The default is 1,000. */
  maxWaitMs?: number | undefined;
}

/** The most IDs or tickets in one batch. */
export const MAX_BATCH = 1_000_000;
