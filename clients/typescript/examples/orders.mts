// Stores orders in PostgreSQL with pg and drizzle-orm, and prints them as JSON.
// ONCELY_URL names the service, and DATABASE_URL the database.

import { between, sql } from "drizzle-orm";
import { drizzle } from "drizzle-orm/node-postgres";
import { bigint, pgTable, text } from "drizzle-orm/pg-core";
import { Snowflake } from "oncely";
import pg from "pg";

const ids = await Snowflake.open(process.env.ONCELY_URL ?? "http://127.0.0.1:8080");
const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL });
const db = drizzle(pool);

const orders = pgTable("orders", {
  id: bigint("id", { mode: "bigint" })
    .primaryKey()
    .$defaultFn(() => ids.next()),
  item: text("item").notNull(),
});

await db.execute(
  sql`CREATE TABLE IF NOT EXISTS orders (id bigint PRIMARY KEY, item text NOT NULL)`,
);
await ids.ready();
await db.insert(orders).values([{ item: "tea" }, { item: "rice" }]);

// Without an ORM, pg takes a bigint as a parameter.
await pool.query("INSERT INTO orders VALUES ($1, $2)", [await ids.nextAsync(), "salt"]);

// The key tells the time, so the last hour's orders need no other column or index.
const { first, last } = ids.layout.range(Date.now() - 3_600_000, Infinity);
const recent = await db
  .select()
  .from(orders)
  .where(between(orders.id, first, last))
  .orderBy(orders.id);
console.log(JSON.stringify(recent.map((order) => ({ ...order, id: String(order.id) }))));

await Promise.all([pool.end(), ids.close()]);
