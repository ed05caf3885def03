import { integer, OncelyError } from "./error.js";
import { MAX_BATCH, type TicketsOptions } from "./options.js";
import { type Question, Service } from "./service.js";
import { nap, rejectSoon, steady } from "./time.js";

const FIRST_BLOCK = 1000;
const MAX_BLOCK = 10_000_000;
const BLOCK_LASTS_MS = 10_000;
const MAX_WAIT_MS = 5000;

/** Hands out the tickets of a counter, from blocks that it fetches ahead of need. */
export class Tickets {
  readonly #service: Service;
  readonly #counter: string;
  readonly #blocks: { next: bigint; stride: bigint; left: number }[] = [];
  #stock = 0;
  /** The size and the time of the last request, and how many tickets have been taken since. */
  #size = FIRST_BLOCK;
  #askedAt = steady();
  #taken = 0;
  #fetching: Promise<void> | undefined;
  #closing: Promise<void> | undefined;

  /** Gets a first block of a counter that `oncely counter init` has created. */
  static async open(
    url: string | readonly string[],
    counter: string,
    options: TicketsOptions = {},
  ): Promise<Tickets> {
    const tickets = new Tickets(new Service(url, options), counter);
    await tickets.#service.open(tickets.#question(FIRST_BLOCK));
    return tickets;
  }

  private constructor(service: Service, counter: string) {
    this.#service = service;
    this.#counter = counter;
  }

  /** Returns the next ticket. If none is in stock, it waits up to 5 s for a block. */
  async next(): Promise<bigint> {
    return (await this.batch(1))[0]!;
  }

  /** Returns up to 1,000,000 rising tickets. If it fails, it has used none. */
  async batch(count: number): Promise<bigint[]> {
    integer("count", count, 0, MAX_BATCH);
    for (let leftMs = MAX_WAIT_MS; this.#closing || this.#stock < count; leftMs -= await nap()) {
      if (this.#closing) throw new OncelyError("closed", "this counter is closed; open it again");
      this.#fetch(count - this.#stock);
      if (leftMs <= 0 || this.#service.refused) {
        const cause = `too few tickets of "${this.#counter}" are in stock, and no block has come`;
        return rejectSoon(this.#service.explain("registry_unavailable", cause));
      }
    }
    const tickets = Array.from({ length: count }, () => this.#take());
    if (this.#stock <= this.#size / 2) this.#fetch(0);
    return tickets;
  }

  /** Stops for good. The tickets that are still in stock are never used. */
  close(): Promise<void> {
    return (this.#closing ??= this.#service.close(this.#fetching));
  }

  #take(): bigint {
    const block = this.#blocks[0]!;
    const ticket = block.next;
    block.next += block.stride;
    if (--block.left === 0) this.#blocks.shift();
    this.#stock--;
    this.#taken++;
    return ticket;
  }

  #fetch(missing: number): void {
    if (this.#fetching) return;
    const lasting = Math.ceil((this.#taken * BLOCK_LASTS_MS) / (steady() - this.#askedAt + 1));
    this.#size = Math.max(FIRST_BLOCK, Math.min(lasting, this.#size * 4, MAX_BLOCK));
    this.#askedAt = steady();
    this.#taken = 0;
    this.#fetching = this.#service.ask(this.#question(this.#size + missing)).then(() => {
      this.#fetching = undefined;
    });
  }

  #question(wanted: number): Question<void> {
    return {
      path: "/v1/blocks",
      members: () => ({ counter: this.#counter, count: Math.min(wanted, MAX_BLOCK) }),
      accept: ({ first, stride, count }) => {
        if (typeof first !== "string" || !/^\d{1,20}$/.test(first)) {
          throw new Error("the reply's first ticket is not a string of digits");
        }
        const left = integer("count", count, 1, MAX_BLOCK);
        this.#blocks.push({
          next: BigInt(first),
          stride: BigInt(integer("stride", stride, 1)),
          left,
        });
        this.#stock += left;
      },
    };
  }
}
