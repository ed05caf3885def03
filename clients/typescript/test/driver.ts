// The conformance suite's driver. It answers each command on stdin with one line on stdout.

import { appendFileSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { Layout, OncelyError, Snowflake, type SnowflakeOptions, Tickets } from "../src/index.js";

const [url = "", ...settings] = process.argv.slice(2);
const setting = (name: string) =>
  settings.find((text) => text.startsWith(`${name}=`))?.slice(name.length + 1);
const [ca, startTimeout, maxWait] = ["ca", "start_timeout_ms", "max_wait_ms"].map(setting);
const options: SnowflakeOptions = {
  token: setting("token"),
  label: setting("label"),
  namespace: setting("namespace"),
  ca: ca && readFileSync(ca),
  startTimeoutMs: startTimeout ? Number(startTimeout) : undefined,
  maxWaitMs: maxWait ? Number(maxWait) : undefined,
  onWarning: (warning) => console.error(warning.code, warning.message),
};

const realClock = Date.now;
let offsetMs = 0;
Date.now = () => realClock() + offsetMs;

let snowflake: Snowflake | undefined;
const counters = new Map<string, Tickets>();
let background: Background | undefined;

function ids(): Snowflake {
  if (!snowflake) throw new Error("send `open` first");
  return snowflake;
}

/** Mints on two timers, and appends the IDs to a file. */
class Background {
  #minted = 0;
  #refused = 0;
  #last = -1n;
  #disorder: string | undefined;
  readonly #timers: NodeJS.Timeout[];

  constructor(generator: Snowflake, file: string) {
    appendFileSync(file, "");
    const work = () => appendFileSync(file, this.#burst(generator));
    this.#timers = [setInterval(work, 1).unref(), setInterval(work, 1).unref()];
  }

  #burst(generator: Snowflake): string {
    let lines = "";
    try {
      for (let i = 0; i < 20; i++) {
        const id = generator.next();
        if (id <= this.#last) this.#disorder ??= `${id} came after ${this.#last}`;
        this.#last = id;
        this.#minted++;
        lines += `${id}\n`;
      }
    } catch (error) {
      if (!(error instanceof OncelyError)) throw error;
      this.#refused++;
    }
    return lines;
  }

  stop(): number[] {
    this.#timers.forEach(clearInterval);
    if (this.#disorder) throw new OncelyError("order", this.#disorder);
    return [this.#minted, this.#refused];
  }
}

async function takeTickets(name: string, count: number): Promise<bigint[]> {
  const counter = counters.get(name) ?? (await Tickets.open(url, name, options));
  counters.set(name, counter);
  const tickets = [];
  while (tickets.length < count >> 1) tickets.push(await counter.next());
  return tickets.concat(await counter.batch(count - tickets.length));
}

async function perform([command, first = "", second = ""]: string[]): Promise<(bigint | number)[]> {
  const layout = snowflake?.layout ?? Layout.default;
  switch (command) {
    case "open":
      snowflake = await Snowflake.open(url, options);
      return [];
    case "next":
      return Array.from({ length: Number(first) }, () => ids().next());
    case "batch":
      return ids().batch(Number(first));
    case "step":
      offsetMs = Number(first);
      return [];
    case "run":
      background = new Background(ids(), first);
      return [];
    case "stop":
      if (!background) throw new Error("send `run` first");
      return background.stop();
    case "block":
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, Number(first));
      return [ids().next()];
    case "tickets":
      return takeTickets(first, Number(second));
    case "decompose": {
      const { time, node, sequence } = layout.decompose(first);
      return [time.getTime(), node, sequence];
    }
    case "range":
      return Object.values(layout.range(Number(first), Number(second)));
    case "close":
      await snowflake?.close();
      for (const counter of counters.values()) await counter.close();
      return [];
    default:
      throw new Error(`there is no command "${command}"`);
  }
}

async function main(): Promise<void> {
  for await (const line of createInterface({ input: process.stdin })) {
    try {
      console.log(["ok", ...(await perform(line.trim().split(/ +/)))].join(" "));
    } catch (error) {
      const code = error instanceof OncelyError ? error.code : "driver";
      console.log(`error ${code} ${(error as Error).message.replaceAll("\n", " ")}`);
    }
  }
}

void main();
