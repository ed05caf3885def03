// These tests use a scripted instance, for replies that the real service cannot be made to give.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { test, type TestContext } from "node:test";
import { setTimeout as delay } from "node:timers/promises";
import { inspect } from "node:util";
import { Snowflake, Tickets } from "../src/index.js";
import { type Json, post } from "../src/post.js";
import { block } from "../src/time.js";

const quiet = { onWarning: () => undefined };

/** The script gives the members that differ from a good grant, and `status` if it is not 200. */
async function instance(t: TestContext, script: (count: number, request: Json) => unknown) {
  const requests: Json[] = [];
  const server = createServer((request, response) => {
    void json(request).then(async (body) => {
      const asked: Json = { ...(body as Json), path: request.url };
      const count = requests.push(asked);
      const { status = 200, ...changes } = { ...((await script(count, asked)) as Json) };
      const reply = { nonce: asked.nonce, receipt: `r${count}`, ...goodGrant(), ...changes };
      response.writeHead(Number(status)).end(JSON.stringify(reply));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    server.close();
    server.closeAllConnections();
  });
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests };
}

function goodGrant() {
  const layout = { epoch_ms: 0, tick_ms: 1, time_bits: 43, node_bits: 8, sequence_bits: 12 };
  const terms = { node: 1, from: 0, until: Date.now() + 60_000, drift_ticks: 1000 };
  return { ...layout, node_shift: 12, sequence_shift: 0, ...terms, valid_ms: 6e4, renew_ms: 2e4 };
}

async function until(condition: () => boolean) {
  for (const deadline = performance.now() + 30_000; !condition(); await delay(5)) {
    assert.ok(performance.now() < deadline, "the condition did not hold within 30 s");
  }
}

test("a reply with another nonce, or none, gives no grant and no receipt", async (t) => {
  const { url, requests } = await instance(t, (n) => {
    return [
      { nonce: "stale", node: 7 },
      { nonce: undefined, node: 7 },
    ][n - 1];
  });
  const ids = await Snowflake.open(url, quiet);
  assert.deepEqual([ids.node, requests[2]?.receipt], [1, undefined]);
  assert.equal(new Set(requests.map(({ nonce }) => nonce)).size, 3);
  await ids.close();
});

test("a revocation stops minting, and its receipt and code are kept", async (t) => {
  const refusal = { status: 409, code: "clock_untrusted", detail: "set the clock", revoked: true };
  let refusing = true;
  const { url, requests } = await instance(t, (n) =>
    n === 1 ? { renew_ms: 50 } : refusing ? refusal : { node: 2 },
  );
  const warnings: string[] = [];
  const onWarning = ({ code }: { code: string }) => warnings.push(code);
  const ids = await Snowflake.open(url, { maxWaitMs: 1e9, onWarning });
  await until(() => requests.length > 3);
  assert.throws(() => ids.next(), { code: "clock_untrusted", message: /set the clock/ });
  await assert.rejects(ids.ready(), { code: "clock_untrusted" });
  assert.deepEqual([requests[2]?.receipt, warnings], ["r2", ["clock_untrusted"]]);
  refusing = false;
  await until(() => ids.node === 2);
  assert.equal(ids.layout.decompose(ids.next()).node, 2);
  await ids.close();
});

test("a refusal's code does not outlast a later plain outage", async (t) => {
  const refusal = { status: 409, code: "clock_untrusted", revoked: true };
  const { url, requests } = await instance(
    t,
    (n) => [{ renew_ms: 50 }, refusal][n - 1] ?? { status: 502 },
  );
  const ids = await Snowflake.open(url, quiet);
  await until(() => requests.length > 3);
  assert.throws(() => ids.next(), { code: "lease_expired", message: /status 502.*again later$/ });
  await ids.close();
});

test("a caller that retries at once lets the requests run", async (t) => {
  const retry = async (call: () => Promise<bigint>) => {
    for (let tries = 0; (await call().catch(() => undefined)) === undefined; tries++) {
      assert.ok(tries < 10_000, "no request ran");
    }
  };
  const grants = await instance(t, (n) => (n === 1 ? { valid_ms: 500 } : {}));
  const ids = await Snowflake.open(grants.url, { ...quiet, maxWaitMs: 0 });
  block(501);
  await retry(() => ids.nextAsync());
  await ids.close();

  const blocks = await instance(t, (n) =>
    n === 2 || n === 3
      ? { status: 409, code: "counter_missing" }
      : { first: `${n}`, stride: 1, count: 1 },
  );
  const counter = await Tickets.open(blocks.url, "c", quiet);
  await counter.next();
  await assert.rejects(counter.next(), { code: "counter_missing" });
  await retry(() => counter.next());
  await counter.close();
});

test("tickets wait while the service says that waiting may help", async (t) => {
  const { url } = await instance(t, (n) =>
    n > 1 && n < 5
      ? { status: 503, code: "registry_unavailable" }
      : { first: `${n}`, stride: 1, count: 1 },
  );
  const counter = await Tickets.open(url, "c", quiet);
  assert.deepEqual([await counter.next(), await counter.next()], [1n, 5n]);
  await counter.close();
});

test("a batch waits anew for each tick, and advises only what can help", async (t) => {
  const narrow = { tick_ms: 10, sequence_bits: 0, node_shift: 0, drift_ticks: 0, valid_ms: 2000 };
  const { url } = await instance(t, () => narrow);
  const ids = await Snowflake.open(url, { ...quiet, maxWaitMs: 300 });
  assert.equal(new Set(ids.batch(40)).size, 40);
  const earlier = Date.now() - 1000;
  const clock = t.mock.method(Date, "now", () => earlier);
  assert.throws(() => ids.batch(1), { code: "clock_drift", message: /try again later$/ });
  clock.mock.restore();
  assert.throws(() => ids.batch(1000), { code: "lease_expired", message: /small enough/ });
  await ids.close();
});

test("a grant that arrives during closing is released and never used", async (t) => {
  let answer = () => {};
  const { url, requests } = await instance(t, (n) =>
    n === 2 ? new Promise<void>((resolve) => (answer = resolve)) : { renew_ms: 50 },
  );
  const ids = await Snowflake.open(`${url}/prefix//`, quiet);
  await until(() => requests.length === 2);
  const last = ids.next();
  const closing = ids.close();
  assert.throws(() => ids.next(), { code: "closed" });
  answer();
  await Promise.all([closing, ids.close()]);
  await assert.rejects(ids.nextAsync(), { code: "closed" });
  const releases = requests.slice(2).map((r) => [r.path, r.receipt, r.first_unused]);
  assert.deepEqual(releases, [["/prefix/v1/grants/release", "r2", Number(last >> 20n) + 1]]);
});

test("grants that are already over do not cause a hot loop", async (t) => {
  const { url, requests } = await instance(t, (n) => (n === 1 ? { renew_ms: 50 } : { until: 1 }));
  const ids = await Snowflake.open(url, { ...quiet, maxWaitMs: 700 });
  await until(() => requests.length > 2);
  const start = performance.now();
  await assert.rejects(ids.nextAsync(), { code: "lease_expired" });
  assert.ok(requests.length < 8 + (performance.now() - start) / 1000);
  await ids.close();
});

test("opening waits out a 503 for its retry_ms, but not a refusal", async (t) => {
  const busy = { status: 503, code: "no_free_node", detail: "all taken", retry_ms: 300 };
  const { url, requests } = await instance(t, (n) => (n === 1 ? busy : {}));
  await (await Snowflake.open(url, quiet)).close();
  assert.ok(Number(requests[1]?.clock_ms) - Number(requests[0]?.clock_ms) >= 299);

  const full = await instance(t, () => busy);
  const opening = Snowflake.open(full.url, { ...quiet, startTimeoutMs: 1000 });
  await assert.rejects(opening, { code: "no_free_node", message: /all taken/ });

  const strict = await instance(t, () => ({ status: 401, code: "unauthorized", detail: "who?" }));
  await assert.rejects(Snowflake.open([strict.url, strict.url]), { code: "unauthorized" });
  assert.equal(strict.requests.length, 2);
});

test("a reply that arrives while the event loop is blocked is not timed out", async (t) => {
  const { url } = await instance(t, () => {
    setImmediate(block, 1200);
  });
  assert.equal((await post(url, {}, { timeoutMs: 1000 })).status, 200);
});

test("a request is bounded in time and in size", async (t) => {
  const silent = await instance(t, () => new Promise(() => undefined));
  await assert.rejects(post(silent.url, {}, { timeoutMs: 100 }), /no reply within 100 ms/);
  const wordy = await instance(t, () => ({ padding: "x".repeat(70_000) }));
  await assert.rejects(post(wordy.url, {}, { timeoutMs: 30_000 }), /larger than 64 KiB/);
});

test("no copy of a generator holds its grant, its receipt or its token", async (t) => {
  const { url } = await instance(t, () => ({ first: "1", stride: 1, count: 1000 }));
  const options = { token: "s3cret" };
  for (const one of [await Snowflake.open(url, options), await Tickets.open(url, "c", options)]) {
    assert.deepEqual([structuredClone(one), JSON.stringify(one)], [{}, "{}"]);
    assert.match(inspect(one, { showHidden: true, depth: 9 }), /^(?!.*(s3cret|r\d))/s);
    await assert.rejects(async () => (Object.create(one) as typeof one).next(), TypeError);
    await one.close();
  }
});

test("tickets are exact above 2^53, and blocks grow at most fourfold", async (t) => {
  let next = 2n ** 60n;
  const { url, requests } = await instance(t, (_, { count }) => {
    const first = `${next}`;
    next += 3n * BigInt(count as number);
    return { first, stride: 3, count };
  });
  const counter = await Tickets.open(url, "c");
  const tickets = await counter.batch(500);
  await until(() => requests.length === 2);
  tickets.push(...(await counter.batch(20_000)), await counter.next());
  assert.ok(tickets.every((ticket, index) => ticket === 2n ** 60n + 3n * BigInt(index)));
  assert.ok(requests[0]?.count === 1000 && Number(requests[1]?.count) <= 4000);
  await assert.rejects(counter.batch(1_000_001), { code: "invalid_argument" });
  await counter.close();
  await assert.rejects(counter.next(), { code: "closed" });
});

test("a failure to open names the fix", async (t) => {
  const { url } = await instance(t, (_, { path }) => ({ status: parseInt(String(path).slice(1)) }));
  const cases = [
    [`${url}/401`, {}, /`token` is missing/],
    [`${url}/401`, { token: "s3cret" }, /`token` is wrong/],
    [`${url}/404`, {}, /path is wrong/],
    [`${url}/405`, {}, /release is too old/],
    [url.replace("http", "oncely"), {}, /is written http:/],
    [url.replace("http", "https"), { ca: "ca.pem" }, /not a path/],
    [url.replace("http", "https"), { startTimeoutMs: 0 }, /whether it uses https:/],
  ] as const;
  for (const [address, options, message] of cases) {
    await assert.rejects(Snowflake.open(address, options), { message });
  }
});

test("bad arguments are refused, and their secrets are not shown", async (t) => {
  const { url } = await instance(t, () => ({}));
  const refused = { code: "invalid_argument", message: /^(?!.*s3cret)/s };
  const password = url.replace("//", "//me:s3cret@");
  for (const bad of ["", [], `${url},`, `${url}?s3cret`, password, url.slice(7), undefined]) {
    await assert.rejects(Snowflake.open(bad as string), refused);
  }
  const others = [
    { ca: "-----BEGIN " },
    { tokn: "s3cret" } as object,
    { maxWaitMs: -1 },
    { startTimeoutMs: NaN },
  ];
  const tokens = ["s3cret\nx", "", " \n"].map((token) => ({ token }));
  for (const options of [...tokens, ...others]) {
    await assert.rejects(Snowflake.open(url, options), refused);
  }
});
