import { performance } from "node:perf_hooks";
import { setTimeout as delay } from "node:timers/promises";

/** One reading of the wall clock and of the monotonic clock, in milliseconds. */
export interface Now {
  readonly wall: number;
  readonly steady: number;
}

export const steady = (): number => performance.now();
export const now = (): Now => ({ wall: Date.now(), steady: steady() });

/** Waits for that long, or until the signal, and does not keep the process alive. */
export async function idle(ms: number, signal?: AbortSignal): Promise<void> {
  const bounded = Math.min(Math.max(Math.ceil(ms), 1), 2 ** 31 - 1);
  await delay(bounded, undefined, { ref: false, signal }).catch(() => "only an abort rejects");
}

/** Keeps the process alive until the work ends, which the work's own timers and sockets do not. */
export function keepAlive<T>(work: Promise<T>): Promise<T> {
  const timer = setInterval(() => undefined, 60_000);
  return work.finally(() => clearInterval(timer));
}

let napping: Promise<number> | undefined;

/**
 * Waits 2 ms on a timer that all callers share, and returns how long it took. A blocked event loop
 * counts as 50 ms at most, since no reply could be handled in that time.
 */
export function nap(): Promise<number> {
  const start = steady();
  return (napping ??= delay(2).then(() => {
    napping = undefined;
    return Math.min(steady() - start, 50);
  }));
}

/** Rejects after a nap. Without it, a caller that retries at once would let no request run. */
export async function rejectSoon(error: Error): Promise<never> {
  await nap();
  throw error;
}

/** Blocks the thread. It wakes 0.9 ms early, because Date.now() is up to 1 ms behind. */
export function block(ms: number): void {
  cell ??= new Int32Array(new SharedArrayBuffer(4));
  Atomics.wait(cell, 0, 0, ms - 0.9);
}

let cell: Int32Array | undefined;
