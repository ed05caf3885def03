import assert from "node:assert/strict";
import { test } from "node:test";
import { readGrant } from "../src/grant.js";
import { Minter } from "../src/minter.js";

/** Ticks of 10 ms from 1970, each with 4 IDs. */
const LAYOUT = {
  epoch_ms: 0,
  tick_ms: 10,
  time_bits: 41,
  node_bits: 3,
  sequence_bits: 2,
  node_shift: 2,
  sequence_shift: 0,
};
const TERMS = { node: 5, from: 100, until: 200, drift_ticks: 2, valid_ms: 900, renew_ms: 300 };

const at = (wall: number, steady = 0) => ({ wall, steady });
const grant = (changes = {}, sent = at(1000)) =>
  readGrant({ ...LAYOUT, ...TERMS, ...changes }, sent);
const id = (tick: number, node: number, sequence: number) =>
  BigInt(tick * 32 + node * 4 + sequence);

function next(minter: Minter, wall: number, steady = 0) {
  return minter.quick(wall) ?? minter.mint(at(wall, steady));
}

function drain(minter: Minter, wall: number) {
  const ids = [];
  for (let one; ids.length < 1000 && (one = next(minter, wall)) !== undefined;) ids.push(one);
  return ids;
}

test("a full tick borrows the next ones, up to the drift", () => {
  const minter = new Minter(grant());
  const expected = [100, 101, 102].flatMap((tick) => [0, 1, 2, 3].map((n) => id(tick, 5, n)));
  assert.deepEqual(drain(minter, 1003), expected);
  assert.equal(minter.delayMs(at(1003)), 7);
  assert.equal(minter.firstUnused, 103);
  assert.equal(next(minter, 1010), id(103, 5, 0));
});

test("a clock that steps back never lowers the position", () => {
  const minter = new Minter(grant());
  assert.equal(next(minter, 1500), id(150, 5, 0));
  assert.equal(next(minter, 1480), id(150, 5, 1));
  assert.equal(next(minter, 1479), undefined);
  assert.equal(next(minter, 1500), id(150, 5, 2));
});

test("no ID is outside the grant's ticks", () => {
  assert.equal(next(new Minter(grant()), 980), id(100, 5, 0));
  assert.equal(drain(new Minter(grant()), 1990).length, 4);
  assert.equal(next(new Minter(grant()), 2000), undefined);
  assert.equal(next(new Minter(grant({ until: 100 })), 1000), undefined);
});

test("minting stops at the deadline, even inside a tick, and a late reply gives nothing", () => {
  const minter = new Minter(grant());
  assert.equal(next(minter, 1000, 899), id(100, 5, 0));
  assert.equal(next(minter, 1001, 900), undefined);
  minter.accept(grant({ continued: true, from: 200, until: 300 }, at(1001, 900)));
  assert.equal(next(minter, 1000, 1800), undefined);
  assert.ok(minter.renewalIsDue(at(1000, 1800)));
});

test("a continued grant only raises until", () => {
  const minter = new Minter(grant());
  next(minter, 1000);
  minter.accept(grant({ continued: true, from: 200, until: 300 }));
  assert.equal(next(minter, 1000), id(100, 5, 1));
  assert.equal(next(minter, 2990), id(299, 5, 0));
});

test("any other grant ends the old one at once", () => {
  for (const change of [{ continued: false }, { node: 6 }, { from: 201 }]) {
    const minter = new Minter(grant());
    next(minter, 1000);
    const other = grant({ continued: true, from: 200, until: 300, ...change });
    minter.accept(other);
    assert.equal(next(minter, 1000), undefined);
    assert.equal(next(minter, 1990), id(other.from, other.node, 0));
  }
});

test("a lower node starts above the last tick that was used", () => {
  const minter = new Minter(grant());
  next(minter, 1500);
  minter.accept(grant({ node: 1 }));
  assert.equal(next(minter, 1500), id(151, 1, 0));
});

test("stopping ends the open tick, so firstUnused stays true", () => {
  const minter = new Minter(grant());
  assert.equal(minter.firstUnused, 0);
  next(minter, 1000);
  minter.stop();
  assert.deepEqual([next(minter, 1000), next(minter, 1100)], [undefined, undefined]);
  assert.equal(minter.firstUnused, 101);
});

test("a grant with another layout is refused, and the old one stays", () => {
  const minter = new Minter(grant());
  assert.throws(() => minter.accept(grant({ epoch_ms: 1 })), { code: "namespace_mismatch" });
  assert.equal(next(minter, 1000), id(100, 5, 0));
});

test("a grant whose IDs would not fit is refused", () => {
  const changes = [{ node: 8 }, { until: 2 ** 41 + 1 }, { from: "1" }, { node_shift: 1 }];
  for (const change of [...changes, { node_bits: 21, until: 2 ** 40 + 1 }]) {
    assert.throws(() => grant(change), /must be/);
  }
});

test("the node can be below the sequence", () => {
  const minter = new Minter(grant({ node_shift: 0, sequence_shift: 3 }));
  assert.deepEqual(drain(minter, 1000).slice(0, 5), [3205n, 3213n, 3221n, 3229n, 3237n]);
});

test("a renewal is due by either clock, and near the end of the grant", () => {
  const minter = new Minter(grant());
  const due = [at(1299, 299), at(1000, 300), at(1300, 0)].map((now) => minter.renewalIsDue(now));
  assert.deepEqual(due, [false, true, true]);
  assert.ok(new Minter(grant({ until: 110 })).renewalIsDue(at(1000)));
});

test("under random clocks and grants, IDs rise and stay inside what was granted", () => {
  let seed = 1;
  const random = (below: number) => (seed = (seed * 48271) % 2147483647) % below;
  const minter = new Minter(grant());
  let [wall, from, last, minted] = [1000, 100, -1n, 0];
  for (let step = 0; step < 200_000; step++) {
    if (random(4) === 0) wall += random(60) - 25;
    const { node, until, layout } = minter.grant;
    if (random(100) === 0) {
      minter.accept(grant({ node, continued: true, from: until, until: until + random(20) }));
    } else if (random(200) === 0) {
      from = Math.floor(wall / 10) + random(20) - 10;
      minter.accept(grant({ node: random(8), from, until: from + random(50) }));
    } else {
      const one = next(minter, wall);
      if (one === undefined) continue;
      const parts = layout.decompose(one);
      const tick = parts.time.getTime() / 10;
      assert.ok(one > last && parts.node === node && tick >= from && tick < until, `step ${step}`);
      assert.ok(tick <= wall / 10 + 2 && tick < minter.firstUnused, `step ${step}`);
      [last, minted] = [one, minted + 1];
    }
  }
  assert.ok(minted > 10_000);
});
