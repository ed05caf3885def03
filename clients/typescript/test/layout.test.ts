import assert from "node:assert/strict";
import { test } from "node:test";
import { Layout } from "../src/index.js";

const layout = Layout.default;

test("an ID is a bigint or a string of digits that fits the layout", () => {
  const parts = { time: new Date(layout.epochMs + 7), node: 5, sequence: 3 };
  const id = (7n << 22n) | (5n << 12n) | 3n;
  assert.deepEqual([layout.decompose(id), layout.decompose(`${id}`)], [parts, parts]);
  for (const bad of [-1n, 1n << 63n, "", " 1", "0x10", "1e3", 12, null]) {
    assert.throws(() => layout.decompose(bad as string), { code: "invalid_id" });
  }
});

test("a range covers the ticks that overlap it, within the layout's lifetime", () => {
  const slow = new Layout({ ...layout, epochMs: 0, tickMs: 10 });
  assert.deepEqual(slow.range(19, new Date(21)), { first: 1n << 22n, last: (3n << 22n) - 1n });
  assert.deepEqual(slow.range(10, 20), { first: 1n << 22n, last: (2n << 22n) - 1n });
  assert.deepEqual(slow.range(-Infinity, Infinity), { first: 0n, last: (1n << 63n) - 1n });
  const wide = new Layout({ ...slow, timeBits: 42 });
  assert.deepEqual(wide.range(0, Infinity), { first: 0n, last: (1n << 63n) - 1n });
  assert.deepEqual(wide.range(10 * 2 ** 41, Infinity), { first: 1n, last: 0n });
  for (const empty of [slow.range(15, 15), slow.range(30, 10), slow.range(-9, 0)]) {
    assert.deepEqual(empty, { first: 1n, last: 0n });
  }
  assert.throws(() => slow.range(new Date("never"), 0), { code: "invalid_argument" });
});
