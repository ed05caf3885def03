// What is special to JavaScript. tests/system/clients/forms.py has the cases that all clients share.

import assert from "node:assert/strict";
import { test } from "node:test";
import { parseBase32, toBase32, TypeId } from "../src/index.js";

const [text, uuid] = ["user_01kdvdna00fay828t5cy4tqkff", "019b76da-a800-7abc-8123-456789abcdef"];

test("base 32 is written only from an exact value of 64 bits", () => {
  for (const bad of [-1n, 1n << 64n, "", "0x10", "1\n", 12, null]) {
    assert.throws(() => toBase32(bad as string), { code: "invalid_id" });
  }
});

test("a TypeID is its text in JSON, and takes a UUID in either case", () => {
  const id = new TypeId("user", uuid.toUpperCase());
  assert.equal(JSON.stringify({ id }), `{"id":"${text}"}`);
  assert.deepEqual(id, TypeId.parse(text));
  for (const bad of ["", `${uuid}\n`, uuid.replaceAll("-", ""), uuid.replace("f", "g"), [uuid]]) {
    assert.throws(() => new TypeId("user", bad as string), { code: "invalid_id" });
  }
});

test("a value that is no string is not converted to one", () => {
  for (const bad of [undefined, null, ["user"], Array(13).fill(1)] as unknown as string[]) {
    assert.throws(() => TypeId.generate(bad), { code: "invalid_argument" });
    assert.throws(() => TypeId.parse(bad), { code: "invalid_id" });
    assert.throws(() => parseBase32(bad), { code: "invalid_id" });
  }
});
