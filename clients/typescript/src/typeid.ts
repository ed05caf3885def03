import { randomBytes } from "node:crypto";
import { decode, encode } from "./base32.js";
import { OncelyError } from "./error.js";

const validPrefix = /^([a-z]([a-z_]{0,61}[a-z])?)?$/;
const prefixRule = "pass a prefix of up to 63 of a to z and _, with a letter at each end";

/**
 * A TypeID of version 0.3, such as `user_01kdvdna00fay828t5cy4tqkff`. It is a prefix that names what
 * the ID is for, and a UUID in base 32. It is its text in JSON.
 */
export class TypeId {
  /** The prefix, without the `_` that follows it */
  readonly prefix: string;
  /** The UUID, in lower case with hyphens */
  readonly uuid: string;

  /**
   * Joins a prefix and a UUID of any version. A prefix has up to 63 of a to z and _, with a letter
   * at each end. It may be empty.
   */
  constructor(prefix: string, uuid: string) {
    if (typeof prefix !== "string" || !validPrefix.test(prefix)) {
      throw new OncelyError("invalid_argument", `that is not a TypeID's prefix: ${prefixRule}`);
    }
    if (typeof uuid !== "string" || !/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(uuid)) {
      const fix = "pass a string of 32 hex digits, with hyphens between groups of 8-4-4-4-12";
      throw new OncelyError("invalid_id", `that is not a UUID: ${fix}`);
    }
    this.prefix = prefix;
    this.uuid = uuid.toLowerCase();
    Object.freeze(this);
  }

  /**
   * Mints a TypeID from a UUIDv7, which holds the wall clock's millisecond and 74 random bits. The
   * IDs of one millisecond are in no order. It needs no service.
   */
  static generate(prefix: string): TypeId {
    const bytes = randomBytes(16);
    bytes.writeUIntBE(Date.now(), 0, 6);
    bytes[6] = 0x70 | (bytes.readUInt8(6) & 0x0f); // the version
    bytes[8] = 0x80 | (bytes.readUInt8(8) & 0x3f); // the variant
    return new TypeId(prefix, hyphenate(bytes.toString("hex")));
  }

  /**
   * Reads the one spelling that a TypeID has, which is in lower case. It takes any prefix, so check
   * that the prefix is the one that you expect.
   */
  static parse(text: string): TypeId {
    const refusal = (fix: string) => new OncelyError("invalid_id", `that is not a TypeID: ${fix}`);
    if (typeof text !== "string") throw refusal("pass a string");
    const gap = text.lastIndexOf("_");
    const [prefix, suffix] = [text.slice(0, Math.max(gap, 0)), text.slice(gap + 1)];
    if (gap === 0) throw refusal("pass a prefix, or leave out the _");
    if (!validPrefix.test(prefix)) throw refusal(prefixRule);
    if (!/^[0-9a-hjkmnp-tv-z]{26}$/.test(suffix)) {
      throw refusal("end it with 26 digits and lower-case letters other than i, l, o and u");
    }
    const value = decode(suffix);
    if (value >> 128n) {
      throw refusal("its last 26 characters must start with 0 to 7, to fit in 128 bits");
    }
    return new TypeId(prefix, hyphenate(value.toString(16).padStart(32, "0")));
  }

  /** The time of a UUID of version 7, and undefined for any other UUID */
  get time(): Date | undefined {
    const ms = /^(.{12})7...[89ab]/.exec(this.uuid.replaceAll("-", ""))?.[1];
    return ms === undefined ? undefined : new Date(parseInt(ms, 16));
  }

  toString(): string {
    const suffix = encode(BigInt(`0x${this.uuid.replaceAll("-", "")}`), 26);
    return this.prefix ? `${this.prefix}_${suffix}` : suffix;
  }

  toJSON(): string {
    return this.toString();
  }
}

function hyphenate(hex: string): string {
  return hex.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}
