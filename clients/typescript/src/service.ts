import { randomBytes } from "node:crypto";
import { startupSnapshot } from "node:v8";
import { integer, OncelyError } from "./error.js";
import type { TicketsOptions } from "./options.js";
import { type Json, post } from "./post.js";
import { idle, keepAlive, type Now, now, steady } from "./time.js";

/** What a generator asks for. `members` is called anew for each attempt. */
export interface Question<T> {
  path: string;
  members: (sent: Now) => Json;
  /** Takes a reply with status 200 and the right nonce. If it throws, the attempt has failed. */
  accept: (reply: Json, sent: Now) => T;
  revoked?: () => void;
  timeoutMs?: number;
}

interface Instance {
  url: string;
  notBefore: number;
  /** These describe its last failure since any success. Without a usable reply the status is 0. */
  status: number;
  failure?: OncelyError;
}

const SILENCE =
  "check that the service runs, that this is its HTTP port, and whether it uses https://";
const OPTIONS = ["token", "ca", "namespace", "startTimeoutMs", "onWarning", "label", "maxWaitMs"];

/** Replaces the service's words where they are meant for a user of plain HTTP. */
function advice(status: number, token: string | undefined): string | undefined {
  if (status === 401) return `the option \`token\` is ${token ? "wrong" : "missing"}`;
  if (status !== 404 && status !== 405) return undefined;
  return "the URL's path is wrong, or the service's release is too old for clients";
}

const refuses = ({ status }: Instance) => status >= 400 && status < 500;

/** One generator's dealings with the instances: nonces, the receipt, failing over and pauses. */
export class Service {
  readonly startTimeoutMs: number;
  /** The instance to ask next is the first. */
  readonly #instances: Instance[];
  readonly #options: TicketsOptions;
  readonly #closing = new AbortController();
  readonly #closed = new AbortController();
  #receipt: string | undefined;
  /** These describe the failures since the last success. */
  #failure: OncelyError | undefined;
  #failedRounds = 0;
  #failedAt = 0;
  readonly #warned = new Set<string>();

  constructor(urls: string | readonly string[], options: TicketsOptions) {
    const invalid = (message: string) => new OncelyError("invalid_argument", message);
    if (startupSnapshot.isBuildingSnapshot()) {
      throw invalid("every process started from a snapshot would repeat its IDs; open after that");
    }
    const unknown = Object.keys(options).find((name) => !OPTIONS.includes(name));
    if (unknown) throw invalid(`there is no option "${unknown}", only ${OPTIONS.join(", ")}`);
    const texts = [urls].flat().join(",").split(",");
    this.#instances = texts.map((text, index) => {
      // No message quotes the text, because it may hold a secret.
      const [url, name] = [text.trim().replace(/\/+$/, ""), `URL ${index + 1}`];
      if (!/^https?:\/\/\S+$/.test(url) || !URL.canParse(url)) {
        const fix = "each URL needs its scheme, and oncely:// is written http:// here";
        throw invalid(`${name} must be http[s]://HOST[:PORT][/PATH]; ${fix}`);
      }
      if (/[@?#]/.test(url)) throw invalid(`${name} must have no @, ? or #; use the options`);
      if (options.ca !== undefined && url.startsWith("http:")) {
        throw invalid(`${name} would not use TLS; write https://, or leave out \`ca\``);
      }
      return { url, status: 0, notBefore: 0 };
    });
    if (typeof options.ca === "string" && !options.ca.includes("-----BEGIN ")) {
      throw invalid("ca must be certificates as PEM, and not a path; read the file first");
    }
    const token = typeof options.token === "string" ? options.token.trim() : options.token;
    if (token !== undefined && (typeof token !== "string" || !/^[ -~]{1,4096}$/.test(token))) {
      throw invalid(
        "token must be a string of 1 to 4,096 printable ASCII characters, or be left out",
      );
    }
    this.#options = { ...options, token };
    this.startTimeoutMs = integer("startTimeoutMs", options.startTimeoutMs ?? 90_000);
  }

  /** This is aborted as soon as `close` is called. */
  get closing(): AbortSignal {
    return this.#closing.signal;
  }

  /** Whether every instance keeps failing. What was learnt before a freeze does not count. */
  get failing(): boolean {
    return this.#failedRounds >= 2 && Math.abs(Date.now() - this.#failedAt) < 2000;
  }

  /** Whether every instance has said that waiting will not help. */
  get refused(): boolean {
    return this.#instances.every(refuses);
  }

  /** Makes the error for a generator that has run dry. A refusal's code replaces the given one. */
  explain(code: string, message: string, fix?: string): OncelyError {
    const refusal = this.#instances.find(
      (one) => refuses(one) || one.failure?.code === "no_free_node",
    )?.failure;
    const causes = new Set([message, refusal?.message, this.#failure?.message, fix]);
    return new OncelyError(refusal?.code ?? code, [...causes].filter(Boolean).join("; "));
  }

  /** Asks for the first time, and throws once waiting cannot help or has taken too long. */
  async open<T>(question: Question<T>): Promise<T> {
    const deadline = steady() + this.startTimeoutMs;
    let heardAt = steady();
    for (;;) {
      const answer = await keepAlive(this.#round(question, deadline, true));
      if (answer) return answer.value;
      if (this.#instances.some(({ status }) => status === 503)) heardAt = steady();
      if (this.refused || steady() >= Math.min(deadline, heardAt + 5000)) {
        const silent = this.#instances.every(({ status }) => status === 0);
        const code = this.#failure?.code ?? "registry_unavailable";
        throw this.explain(code, "could not open", silent ? SILENCE : undefined);
      }
      await keepAlive(this.#pause(deadline));
    }
  }

  /** Asks in the background until a reply is accepted or `close` is called. It never throws. */
  async ask(question: Question<void>): Promise<void> {
    while (!this.closing.aborted && !(await this.#round(question, Infinity))) {
      await this.#pause(Infinity);
    }
  }

  /** Gives the work under way 1 s to end, and then gives a last question 2 s. */
  async close(underWay?: Promise<void>, last?: Question<void>): Promise<void> {
    this.#closing.abort();
    const timer = setTimeout(() => this.#closed.abort(), last ? 1000 : 0);
    await keepAlive(Promise.resolve(underWay));
    clearTimeout(timer);
    const deadline = steady() + 2000;
    for (const instance of this.#instances) {
      if (!last || steady() >= deadline) return;
      if (await keepAlive(this.#attempt(instance, last, deadline))) return;
      this.#warn();
    }
  }

  /** Asks each instance once, until one answers. */
  async #round<T>(question: Question<T>, deadline: number, opening = false) {
    for (const instance of [...this.#instances]) {
      if (steady() >= instance.notBefore) {
        const answer = await this.#attempt(instance, question, deadline, this.#closed.signal);
        if (answer) return answer;
        if (!this.closing.aborted && (!opening || instance.status === 503)) this.#warn();
      }
      this.#instances.push(...this.#instances.splice(0, 1));
      // A socket that is connecting keeps Node alive, so let it exit between two attempts.
      await idle(0);
      if (this.closing.aborted || steady() >= deadline) break;
    }
    this.#failedRounds++;
    this.#failedAt = Date.now();
    return undefined;
  }

  #pause(deadline: number): Promise<void> {
    const longest = Math.min(25 * 2 ** this.#failedRounds, 1000);
    return idle(Math.min((longest * (1 + Math.random())) / 2, deadline - steady()), this.closing);
  }

  async #attempt<T>(to: Instance, question: Question<T>, deadline: number, signal?: AbortSignal) {
    const { token, ca, namespace } = this.#options;
    const [nonce, sent] = [randomBytes(16).toString("hex"), now()];
    const allowed = Math.min(question.timeoutMs ?? 5000, 5000, deadline - sent.steady);
    const timeoutMs = Math.max(Math.ceil(allowed), 100);
    const common = { nonce, namespace, receipt: this.#receipt, wait_ms: timeoutMs };
    try {
      const members = { ...question.members(sent), ...common };
      const options = { token, ca, timeoutMs, signal };
      const { status, body } = await post(to.url + question.path, members, options);
      if (body.nonce === nonce) {
        if (typeof body.receipt === "string") this.#receipt = body.receipt;
        if (status !== 200 && body.revoked === true) question.revoked?.();
        to.notBefore = steady() + Math.min(Number(body.retry_ms) || 0, 60_000);
      } else if (status === 200 || body.nonce !== undefined) {
        throw new Error("the reply does not echo the nonce; is a cache in the way?");
      }
      if (status === 200) {
        const value = question.accept(body, sent);
        for (const one of this.#instances) [one.status, one.failure] = [0, undefined];
        this.#failure = undefined;
        this.#failedRounds = 0;
        this.#warned.clear();
        return { value };
      }
      const [code, detail] =
        typeof body.code === "string"
          ? [body.code, String(body.detail)]
          : ["registry_unavailable", `status ${status}; is this Oncely?`];
      this.#fail(to, status, code, advice(status, token) ?? detail);
    } catch (error) {
      const { code, message } = error as { code?: string; message: string };
      if (code === "namespace_mismatch") this.#fail(to, 409, code, message);
      else this.#fail(to, 0, "registry_unavailable", message || code);
    }
    return undefined;
  }

  #fail(instance: Instance, status: number, code: string, detail = "the request failed"): void {
    instance.status = status;
    instance.failure = this.#failure = new OncelyError(code, `${instance.url}: ${detail}`);
  }

  #warn(): void {
    const [failure, { onWarning }] = [this.#failure, this.#options];
    if (!failure || this.#warned.has(failure.code)) return;
    this.#warned.add(failure.code);
    // The listener runs apart from the renewals, so that its exceptions cannot end them.
    queueMicrotask(() => (onWarning ? onWarning(failure) : process.emitWarning(failure)));
  }
}
