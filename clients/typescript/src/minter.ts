import { isDeepStrictEqual } from "node:util";
import { OncelyError } from "./error.js";
import type { Grant } from "./grant.js";
import type { Now } from "./time.js";

/**
 * Turns grants into IDs. Uniqueness rests on this class alone. It does no I/O and reads no clock,
 * and it needs no lock, because no method yields and no other thread can reach it.
 */
export class Minter {
  #grant: Grant;
  #stopped = false;
  /** The tick after the last one that was opened. No tick is opened twice, even on another node. */
  #firstUnused = 0;
  /** The lowest tick of the present node that was granted. */
  #from: number;
  /** The open tick has `#left` more IDs, which follow `#last` at intervals of `#step`. */
  #left = 0;
  #last = 0n;
  readonly #step: bigint;
  /** The reading of the wall clock at which the open tick last passed every check. */
  #checkedAt = NaN;

  constructor(grant: Grant) {
    this.#grant = grant;
    this.#from = grant.from;
    this.#step = 1n << BigInt(grant.layout.sequenceShift);
  }

  get grant(): Grant {
    return this.#grant;
  }

  get firstUnused(): number {
    return this.#firstUnused;
  }

  /** Returns the next ID, if the checks were made in this millisecond and the tick has one left. */
  quick(wall: number): bigint | undefined {
    if (wall !== this.#checkedAt || this.#left === 0) return undefined;
    this.#left--;
    return (this.#last += this.#step);
  }

  /** Returns the next ID, or nothing unless `delayMs` is 0. */
  mint(now: Now): bigint | undefined {
    if (this.delayMs(now) !== 0) return undefined;
    const tick = this.#nextTick(now);
    if (tick >= this.#firstUnused) {
      const { layout, node } = this.#grant;
      const time = BigInt(tick) << BigInt(layout.nodeBits + layout.sequenceBits);
      this.#last = (time | (BigInt(node) << BigInt(layout.nodeShift))) - this.#step;
      this.#left = 2 ** layout.sequenceBits;
      this.#firstUnused = tick + 1;
    }
    this.#checkedAt = now.wall;
    return this.quick(now.wall);
  }

  /** Returns how long the next ID must wait for the clock, or Infinity if it needs a new grant. */
  delayMs(now: Now): number {
    const { layout, until, driftTicks, sent, validMs } = this.#grant;
    const tick = this.#nextTick(now);
    if (this.#stopped || tick >= until || now.steady >= sent.steady + validMs) return Infinity;
    return Math.max(0, layout.epochMs + (tick - driftTicks) * layout.tickMs - now.wall);
  }

  /** Both clocks count, because the monotonic one may stand still while a process is frozen. */
  renewalIsDue(now: Now): boolean {
    const { layout, until, sent, renewMs } = this.#grant;
    const age = Math.max(now.steady - sent.steady, now.wall - sent.wall);
    const leftMs = (until - this.#nextTick(now)) * layout.tickMs;
    return age >= renewMs || leftMs <= renewMs / 2 || this.delayMs(now) === Infinity;
  }

  accept(grant: Grant): void {
    const old = this.#grant;
    if (!isDeepStrictEqual(grant.layout, old.layout)) {
      const cause = "the layout is not that of the first grant; all URLs must serve one namespace";
      throw new OncelyError("namespace_mismatch", cause);
    }
    if (!grant.continued || grant.node !== old.node || grant.from !== old.until) {
      this.#left = 0;
      this.#from = grant.from;
    }
    this.#grant = grant;
    this.#stopped = false;
    this.#checkedAt = NaN;
  }

  /** Mints nothing more until another grant is accepted. */
  stop(): void {
    this.#stopped = true;
    this.#left = 0;
  }

  #nextTick(now: Now): number {
    const { epochMs, tickMs } = this.#grant.layout;
    const position = this.#left > 0 ? this.#firstUnused - 1 : this.#firstUnused;
    return Math.max(position, this.#from, Math.floor((now.wall - epochMs) / tickMs));
  }
}
