// Times next() beside @sapphire/snowflake. bench/clients_typescript.py runs this with two URLs:
// a service whose layout has a wide sequence, and one with the default layout.

import { Snowflake as Sapphire } from "@sapphire/snowflake";
import { setTimeout as delay } from "node:timers/promises";
import { Snowflake } from "oncely";

const [wideUrl = "", defaultUrl = "", calls = "", seconds = ""] = process.argv.slice(2);
const CALLS = Number(calls);
const ROUNDS = 9;
/** The IDs are stored here, so that the compiler cannot leave out making them. */
const kept = Array.from({ length: 1024 }, () => 0n);

/**
 * Returns the nanoseconds of CPU time for each of the CALLS calls that the loop makes.
 * @param {() => void} loop
 */
function nanoseconds(loop) {
  const before = process.cpuUsage();
  loop();
  const { user, system } = process.cpuUsage(before);
  return ((user + system) * 1000) / CALLS;
}

/** @param {number[]} figures */
const median = (figures) => figures.sort((a, b) => a - b)[figures.length >> 1] ?? NaN;

async function compare() {
  const ids = await Snowflake.open(wideUrl);
  const peer = new Sapphire(ids.layout.epochMs);
  const mint = () => {
    for (let i = 0; i < CALLS; i++) kept[i & 1023] = ids.next();
  };
  const generate = () => {
    for (let i = 0; i < CALLS; i++) kept[i & 1023] = peer.generate();
  };
  const [ours, theirs] = [/** @type {number[]} */ ([]), /** @type {number[]} */ ([])];
  for (let round = 0; round < ROUNDS; round++) {
    await ids.ready();
    ours.push(nanoseconds(mint));
    theirs.push(nanoseconds(generate));
    await delay(1);
  }
  await ids.close();
  const [cost, other] = [median(ours), median(theirs)];
  console.log(
    `next(): ${cost.toFixed(1)} ns; @sapphire/snowflake's generate(): ${other.toFixed(1)} ns; ` +
      `ratio ${(cost / other).toFixed(2)}x`,
  );
}

async function sustain() {
  const ids = await Snowflake.open(defaultUrl);
  const budget = (2 ** ids.layout.sequenceBits * 1000) / ids.layout.tickMs;
  /** Mints a few thousand IDs, and returns how many milliseconds the last is ahead of the clock. */
  const burst = () => {
    for (let i = 0; i < 4095; i++) kept[i & 1023] = ids.next();
    return ids.layout.decompose(ids.next()).time.getTime() - Date.now();
  };
  // The default drift is 1 s. A machine that is too slow to use it up gets 5 s to try.
  let aheadMs = 0;
  for (const end = performance.now() + 5000; aheadMs < 999 && performance.now() < end;) {
    aheadMs = burst();
  }
  await ids.ready();
  let count = 0;
  const start = performance.now();
  for (; performance.now() - start < Number(seconds) * 1000; count += 4096) burst();
  const rate = (count * 1000) / (performance.now() - start);
  await ids.close();
  console.log(
    `sustained: ${Math.round(rate).toLocaleString("en")} IDs a second, ` +
      `${((100 * rate) / budget).toFixed(1)}% of the bit budget, from ${aheadMs} ms ahead`,
  );
}

await compare();
await sustain();
