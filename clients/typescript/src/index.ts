export { parseBase32, toBase32 } from "./base32.js";
export { OncelyError } from "./error.js";
export { Layout } from "./layout.js";
export type { SnowflakeOptions, TicketsOptions } from "./options.js";
export { Snowflake } from "./snowflake.js";
export { Tickets } from "./tickets.js";
export { TypeId } from "./typeid.js";
