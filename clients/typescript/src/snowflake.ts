import { hostname } from "node:os";
import { integer, OncelyError } from "./error.js";
import { readGrant } from "./grant.js";
import type { Layout } from "./layout.js";
import { Minter } from "./minter.js";
import { MAX_BATCH, type SnowflakeOptions } from "./options.js";
import type { Json } from "./post.js";
import { Service } from "./service.js";
import { block, idle, nap, type Now, now, rejectSoon, steady } from "./time.js";

/** The longest wait for the clock that blocks the event loop, unless a tick is longer. */
const MAX_BLOCK_MS = 5;

/**
 * Mints Snowflake IDs in this thread, inside grants that it renews in the background. All its state
 * is in private fields, so structuredClone, postMessage and JSON cannot copy a grant.
 */
export class Snowflake {
  readonly #service: Service;
  readonly #minter: Minter;
  readonly #holder: Json;
  readonly #maxWaitMs: number;
  readonly #renewing: Promise<void>;
  #alarm: AbortController | undefined;
  #closing: Promise<void> | undefined;

  /** Gets a node from the service at `url`. Several URLs are instances of one service. */
  static async open(
    url: string | readonly string[],
    options: SnowflakeOptions = {},
  ): Promise<Snowflake> {
    const service = new Service(url, options);
    const maxWaitMs = integer("maxWaitMs", options.maxWaitMs ?? 1000);
    const holder = { host: hostname() || "unknown", pid: process.pid, label: options.label };
    const start = steady();
    const grant = await service.open({
      path: "/v1/grants",
      members: (sent) => ({ ...holder, clock_ms: sent.wall, age_ms: 0 }),
      accept: readGrant,
    });
    const ids = new Snowflake(service, new Minter(grant), holder, maxWaitMs);
    try {
      // The first grant can be empty, late or ahead of the clock, and next() cannot wait for that.
      await ids.#wait(start + service.startTimeoutMs - steady(), () => undefined);
    } catch (error) {
      await ids.close();
      throw error;
    }
    return ids;
  }

  private constructor(service: Service, minter: Minter, holder: Json, maxWaitMs: number) {
    this.#service = service;
    this.#minter = minter;
    this.#holder = holder;
    this.#maxWaitMs = maxWaitMs;
    this.#renewing = this.#keepRenewing();
  }

  get layout(): Layout {
    return this.#minter.grant.layout;
  }

  /** The node of the latest grant. It can change at any renewal. */
  get node(): number {
    return this.#minter.grant.node;
  }

  /** Returns an ID above all that this generator gave before. It never waits for the service. */
  next(): bigint {
    return (
      this.#minter.quick(Date.now()) ??
      this.#mint("use `await ids.ready()` first, or `ids.nextAsync()`")
    );
  }

  /** Returns up to 1,000,000 rising IDs. For each one it waits only as `next` does. */
  batch(count: number): bigint[] {
    const length = integer("count", count, 0, MAX_BATCH);
    const fix = "take batches that are small enough for one grant, each after `await ids.ready()`";
    return Array.from({ length }, () => this.#minter.quick(Date.now()) ?? this.#mint(fix));
  }

  /** Is like `next`, but waits up to `maxWaitMs` for a renewal or for the clock. */
  async nextAsync(): Promise<bigint> {
    const minter = this.#minter;
    return minter.quick(Date.now()) ?? this.#wait(this.#maxWaitMs, (time) => minter.mint(time)!);
  }

  /** Waits up to `maxWaitMs` until `next` can mint. It sends no request when all is well. */
  async ready(): Promise<void> {
    await this.#wait(this.#maxWaitMs, () => undefined);
  }

  /** Stops minting for good, and gives the node back. It takes about 3 s at most. */
  close(): Promise<void> {
    // Stop first: the next holder gets every tick from the first_unused that the release reports.
    this.#minter.stop();
    this.#closing ??= this.#service.close(this.#renewing, {
      path: "/v1/grants/release",
      members: (sent) => this.#members(sent),
      accept: () => undefined,
      timeoutMs: 1000,
    });
    this.#alarm?.abort();
    return this.#closing;
  }

  /** Reads the clocks, and starts a renewal if one is due. Timers can be late after a freeze. */
  #look(): Now {
    const time = now();
    if (this.#minter.renewalIsDue(time)) this.#alarm?.abort();
    return time;
  }

  #mint(fix: string): bigint {
    for (const deadline = steady() + this.#maxWaitMs; ;) {
      const time = this.#look();
      const id = this.#minter.mint(time);
      if (id !== undefined) return id;
      const delayMs = this.#minter.delayMs(time);
      if (delayMs > Math.min(Math.max(MAX_BLOCK_MS, this.layout.tickMs), deadline - time.steady)) {
        const waitingHelps =
          delayMs === Infinity ? !this.#service.failing : delayMs <= this.#maxWaitMs;
        throw this.#refusal(delayMs, waitingHelps ? `this call cannot wait, so ${fix}` : undefined);
      }
      block(delayMs);
    }
  }

  /** Calls `use` at a time at which there is an ID. */
  async #wait<T>(limitMs: number, use: (time: Now) => T): Promise<T> {
    for (let leftMs = limitMs; ; leftMs -= await nap()) {
      const time = this.#look();
      const delayMs = this.#minter.delayMs(time);
      if (delayMs === 0) return use(time);
      const renewing = delayMs === Infinity && !this.#closing && !this.#service.failing;
      if (renewing ? leftMs <= 0 : delayMs > leftMs) return rejectSoon(this.#refusal(delayMs));
    }
  }

  #refusal(delayMs: number, fix = "minting resumes by itself, so try again later"): OncelyError {
    if (this.#closing) return new OncelyError("closed", "this generator is closed; open another");
    if (delayMs === Infinity) {
      const cause = `the grant of node ${this.node} has run out or was revoked`;
      return this.#service.explain("lease_expired", cause, fix);
    }
    const cause = "the clock stepped back, or IDs are taken faster than the layout allows";
    return new OncelyError("clock_drift", `the next ID is ${delayMs} ms away: ${cause}; ${fix}`);
  }

  async #keepRenewing(): Promise<void> {
    const [minter, { closing }] = [this.#minter, this.#service];
    let gapMs = 25;
    while (!closing.aborted) {
      const { sent, renewMs, validMs } = minter.grant;
      // If a new grant needs renewing at once, as under a clock that is ahead, ask ever less often.
      gapMs = minter.renewalIsDue(now()) ? Math.min(gapMs * 2, 1000) : 25;
      await idle(sent.steady + Math.min(gapMs, Math.max(renewMs, 25)) - steady(), closing);
      if (!closing.aborted && !minter.renewalIsDue(now())) {
        this.#alarm = new AbortController();
        await idle(sent.steady + renewMs - steady(), this.#alarm.signal);
        this.#alarm = undefined;
      }
      await this.#service.ask({
        path: "/v1/grants",
        members: (time) => this.#members(time),
        accept: (reply, time) => {
          if (!closing.aborted) minter.accept(readGrant(reply, time));
        },
        revoked: () => minter.stop(),
        timeoutMs: validMs / 3,
      });
    }
  }

  #members(time: Now): Json {
    return {
      ...this.#holder,
      clock_ms: time.wall,
      age_ms: Math.ceil(time.steady - this.#minter.grant.sent.steady),
      first_unused: this.#minter.firstUnused,
    };
  }
}
