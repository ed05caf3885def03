/** Every failure of this package. The `code` is stable, and the message is for people. */
export class OncelyError extends Error {
  override readonly name = "OncelyError";

  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** Returns the value if it is an integer from `low` to `high`, and throws otherwise. */
export function integer(name: string, value: unknown, low = 0, high = 2 ** 53 - 1): number {
  if (typeof value === "number" && Number.isInteger(value) && value >= low && value <= high) {
    return value;
  }
  throw new OncelyError("invalid_argument", `${name} must be an integer from ${low} to ${high}`);
}
