export { OncelyError } from "./error.js";
export { Layout } from "./layout.js";
export type { SnowflakeOptions, TicketsOptions } from "./options.js";
export { Snowflake } from "./snowflake.js";
export { Tickets } from "./tickets.js";
