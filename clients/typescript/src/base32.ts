import { OncelyError } from "./error.js";
import { idValue } from "./layout.js";

const digits = "0123456789abcdefghjkmnpqrstvwxyz";

/**
 * Writes an ID, which is a bigint or a string of digits, as 13 characters of Crockford's base 32 in
 * upper case. That is the text of a TSID. Unlike decimal text, it sorts as the IDs do.
 */
export function toBase32(id: bigint | string): string {
  const value = idValue(id);
  if (value !== BigInt.asUintN(64, value)) {
    throw new OncelyError("invalid_id", "that is not an ID: pass a number from 0 to 2^64 - 1");
  }
  return encode(value, 13).toUpperCase();
}

/** Reads what `toBase32` writes, in either case. It reads O as 0, and I and L as 1. */
export function parseBase32(text: string): bigint {
  const refusal = (fix: string) =>
    new OncelyError("invalid_id", `that is not an ID in base 32: pass ${fix}`);
  if (typeof text !== "string" || text.length !== 13) {
    throw refusal("a string of 13 characters, with any leading zeros");
  }
  // This check comes first, because Unicode's case rules turn some other letters into digits.
  if (/[^0-9A-TV-Za-tv-z]/.test(text)) throw refusal("only digits and the letters other than U");
  const id = decode(text.toLowerCase().replace(/o/g, "0").replace(/[il]/g, "1"));
  if (id >> 64n) throw refusal("a number of up to 64 bits, which starts with 0 to F");
  return id;
}

/** Writes a value as `length` digits in lower case. */
export function encode(value: bigint, length: number): string {
  const plain = value.toString(32).padStart(length, "0");
  return Array.from(plain, (digit) => digits.charAt(parseInt(digit, 32))).join("");
}

/** Reads digits in lower case, which the caller has checked. */
export function decode(text: string): bigint {
  return [...text].reduce((value, digit) => (value << 5n) | BigInt(digits.indexOf(digit)), 0n);
}
