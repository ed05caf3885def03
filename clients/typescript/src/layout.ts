import { integer, OncelyError } from "./error.js";

/** Says which bits of an ID hold its time, its node and its sequence. */
export class Layout {
  /** The layout of a namespace that was created without `--layout`. */
  static readonly default = new Layout({
    epochMs: Date.UTC(2024, 0, 1),
    tickMs: 1,
    timeBits: 41,
    nodeBits: 10,
    sequenceBits: 12,
    nodeShift: 12,
    sequenceShift: 0,
  });

  readonly epochMs: number;
  readonly tickMs: number;
  readonly timeBits: number;
  readonly nodeBits: number;
  readonly sequenceBits: number;
  readonly nodeShift: number;
  readonly sequenceShift: number;

  constructor(numbers: Omit<Layout, "decompose" | "range">) {
    this.epochMs = integer("epochMs", numbers.epochMs, -(2 ** 52));
    this.tickMs = integer("tickMs", numbers.tickMs, 1, 60_000);
    const node = (this.nodeBits = integer("nodeBits", numbers.nodeBits, 0, 24));
    const sequence = (this.sequenceBits = integer("sequenceBits", numbers.sequenceBits, 0, 31));
    this.timeBits = integer("timeBits", numbers.timeBits, 1, 64 - node - sequence);
    this.nodeShift = numbers.nodeShift;
    this.sequenceShift = numbers.sequenceShift;
    const nodeHigh = this.nodeShift === sequence && this.sequenceShift === 0;
    if (!nodeHigh && !(this.nodeShift === 0 && this.sequenceShift === node)) {
      const fix = `${sequence} and 0, or 0 and ${node}`;
      throw new OncelyError("invalid_argument", `nodeShift and sequenceShift must be ${fix}`);
    }
    Object.freeze(this);
  }

  /** Takes apart an ID, which is a bigint or a string of digits. */
  decompose(id: bigint | string): { time: Date; node: number; sequence: number } {
    const value = idValue(id);
    const tick = Number(value >> BigInt(this.nodeBits + this.sequenceBits));
    const time = new Date(this.epochMs + tick * this.tickMs);
    if (tick < 0 || tick >= 2 ** this.timeBits || Number.isNaN(time.getTime())) {
      const cause = "it comes from another layout, or is no ID";
      throw new OncelyError("invalid_id", `the number is outside the layout's time; ${cause}`);
    }
    const field = (shift: number, bits: number) =>
      Number(BigInt.asUintN(bits, value >> BigInt(shift)));
    const node = field(this.nodeShift, this.nodeBits);
    return { time, node, sequence: field(this.sequenceShift, this.sequenceBits) };
  }

  /**
   * Returns the first and the last ID of the ticks that overlap `[from, to)`. A time is a Date or
   * Unix milliseconds. If no tick overlaps, `first` is 1 and `last` is 0. No range goes beyond the
   * last ID that can be minted.
   */
  range(from: Date | number, to: Date | number): { first: bigint; last: bigint } {
    const sinceEpoch = (time: Date | number) => {
      const ms = time instanceof Date ? time.getTime() : time;
      if (typeof ms !== "number" || Number.isNaN(ms)) {
        throw new OncelyError("invalid_argument", "a time must be a valid Date or Unix ms");
      }
      return Math.min(Math.max(Math.floor(ms) - this.epochMs, 0), endTick(this) * this.tickMs);
    };
    const [start, end] = [sinceEpoch(from), sinceEpoch(to)];
    if (end <= start) return { first: 1n, last: 0n };
    const id = (tick: number) => BigInt(tick) << BigInt(this.nodeBits + this.sequenceBits);
    return {
      first: id(Math.floor(start / this.tickMs)),
      last: id(Math.ceil(end / this.tickMs)) - 1n,
    };
  }
}

/** Returns the first tick that does not fit the time field, or that would set the sign bit. */
export function endTick(layout: Layout): number {
  return 2 ** Math.min(layout.timeBits, 63 - layout.nodeBits - layout.sequenceBits);
}

/** Returns the value of a bigint or of a string of digits, and throws for anything else. */
export function idValue(id: unknown): bigint {
  if (typeof id === "bigint") return id;
  if (typeof id === "string" && /^\d{1,20}$/.test(id)) return BigInt(id);
  const fix = "pass a bigint or a string of up to 20 digits; a number loses the low bits";
  throw new OncelyError("invalid_id", `that is not an ID: ${fix}`);
}
