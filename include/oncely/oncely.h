/* Oncely for C99: IDs that never repeat.
 *
 *     cc app.c $(pkg-config --cflags --libs oncely)
 *
 * These rules hold for every function:
 *
 * - A function that can fail returns ONCELY_OK or the reason, and oncely_last_error() explains the
 *   reason. After a failure, use none of the results, unless a comment says otherwise. No special
 *   ID ever stands for a failure.
 * - A NULL pointer gives ONCELY_INVALID_ARGUMENT, unless a comment allows it.
 * - Text ends with a NUL, and the library copies any that it needs later. Times are Unix
 *   milliseconds.
 * - Any thread may call any function. But while one call frees a handle or sets an option, no other
 *   call may be using that handle or those options.
 * - A handle stays usable on both sides of a fork. In the child, the try_ calls give
 *   ONCELY_NOT_READY until a first next or fill has claimed a node or a block for that child.
 */
#ifndef ONCELY_ONCELY_H
#define ONCELY_ONCELY_H

/* NOLINTBEGIN(modernize-use-using): this is C */

#include <stddef.h>
#include <stdint.h>

#include "version.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Status ---- */

/* The numbers are those of oncely::ErrorCode. A later release may add more. */
typedef enum oncely_status {
  ONCELY_OK = 0,
  ONCELY_INVALID_ARGUMENT = 1, /* An option, URL, layout, time or pointer is not valid. */
  ONCELY_INVALID_ID = 2,       /* The text or number is not an ID of that kind. */
  ONCELY_CLOCK_DRIFT = 3,      /* The next ID would lie more than max-drift ahead of the clock. */
  ONCELY_CLOCK_UNTRUSTED = 4,  /* Neither the registry nor the fleet agrees with this clock. */
  ONCELY_LEASE_EXPIRED = 5,    /* The lease was not renewed in time. Minting resumes by itself. */
  ONCELY_NO_FREE_NODE = 6,
  ONCELY_NOT_READY = 7, /* A try_ call would have to wait. */
  ONCELY_EXHAUSTED = 8, /* The time field, a counter or a monotonic ULID has no value left. */
  ONCELY_CLOSED = 9,
  ONCELY_REGISTRY_UNAVAILABLE = 10,
  ONCELY_REGISTRY_DENIED = 11,
  ONCELY_REGISTRY_READ_ONLY = 12,
  ONCELY_REGISTRY_FULL = 13,
  ONCELY_REGISTRY_CORRUPT = 14,
  ONCELY_REGISTRY_ROLLED_BACK = 15, /* A counter went back; an operator must run recover. */
  ONCELY_NAMESPACE_MISSING = 16,
  ONCELY_NAMESPACE_MISMATCH = 17,
  ONCELY_FORMAT_TOO_NEW = 18,
  ONCELY_NOT_BUILT = 19, /* The back end was switched off in CMake. */
  ONCELY_SYSTEM = 20,    /* The operating system refused memory, a thread or a file. */
  ONCELY_ENTROPY_FAILED = 21,
  ONCELY_COUNTER_MISSING = 22,
  ONCELY_COUNTER_FROZEN = 23,
  ONCELY_COUNTER_MISMATCH = 24,
  ONCELY_CANCELLED = 25, /* See oncely_options_cancel_when. An open generator stays usable. */
  ONCELY_NAMESPACE_MOVED = 26
} oncely_status;

/* Returns the name of a status, such as "ok" or "clock_drift". It never returns NULL. */
const char* oncely_status_name(int status);

/* Returns the cause of this thread's last failure and what to do about it, or "" if nothing has
 * failed. The text is at most 2,047 bytes long, and is valid until the thread's next failure. */
const char* oncely_last_error(void);

/* Returns how long after this thread's last failure the same call should succeed, or -1 if that is
 * not known. */
int64_t oncely_last_retry_after_ms(void);

/* Returns the version of the library that is loaded, such as "0.1.0". */
const char* oncely_version(void);

/* ---- Options of a generator ---- */

typedef struct oncely_options oncely_options;

oncely_status oncely_options_new(oncely_options** options);
/* Opening a generator copies the options, so they may be freed straight after. NULL is allowed. */
void oncely_options_free(oncely_options* options);

/* Sets an option by the name and the value that it has on the command line, as in
 * oncely_options_set(options, "max-wait", "250ms"). docs/options.md lists the options. Opening a
 * generator fails if an option was set that only the other kind of generator takes. */
oncely_status oncely_options_set(oncely_options* options, const char* name, const char* value);

typedef enum oncely_severity {
  ONCELY_SEVERITY_DEBUG = 0,
  ONCELY_SEVERITY_INFO = 1,
  ONCELY_SEVERITY_WARNING = 2,
  ONCELY_SEVERITY_ERROR = 3
} oncely_severity;

/* Sets the handler of a generator's events. The library prints nothing, so log them. `kind` is a
 * name such as "claimed" or "node_lost". The handler runs on a background thread or on the
 * thread that opens the generator, and must return promptly. The strings are valid only during the
 * call. `context` may be NULL. */
typedef void (*oncely_event_handler)(void* context, oncely_severity severity, const char* kind,
                                     const char* message);
oncely_status oncely_options_on_event(oncely_options* options, oncely_event_handler handler,
                                      void* context);

/* A thread that waits for a node or a block calls `check` every 50 ms. If that returns anything but
 * 0, the wait ends with ONCELY_CANCELLED. `context` may be NULL. */
typedef int (*oncely_cancel_check)(void* context);
oncely_status oncely_options_cancel_when(oncely_options* options, oncely_cancel_check check,
                                         void* context);

/* ---- Layouts: what the bits of a Snowflake ID mean ---- */

typedef struct oncely_layout oncely_layout;

/* Parses the name of a preset, such as "default" or "twitter", or a spec, such as
 * "time:41,node:13,sequence:10,epoch=2024-01-01". */
oncely_status oncely_layout_parse(const char* text, oncely_layout** layout);
/* NULL is allowed. */
void oncely_layout_free(oncely_layout* layout);

/* Returns the name of the preset at `index`, counted from 0, or NULL past the last one. */
const char* oncely_layout_preset(size_t index);
/* Gives a copy that reads the node's highest `bits` as a datacenter and the others as a worker. */
oncely_status oncely_layout_with_datacenter_bits(const oncely_layout* layout, int bits,
                                                 oncely_layout** split);

/* These write the layout as text. The name is that of the preset that the layout equals, or the
 * spec if it equals none. A `size` below ONCELY_LAYOUT_TEXT_SIZE is refused. */
#define ONCELY_LAYOUT_TEXT_SIZE 256
oncely_status oncely_layout_name(const oncely_layout* layout, char* text, size_t size);
oncely_status oncely_layout_spec(const oncely_layout* layout, char* text, size_t size);

/* Gives one figure by name: epoch_ms, tick_ms, end_ms (when minting ends), mintable (0 or 1),
 * max_node, time_bits, node_bits, sequence_bits, time_shift, node_shift, sequence_shift or
 * field_count. */
oncely_status oncely_layout_stat(const oncely_layout* layout, const char* name, int64_t* value);
/* Describes the field at `index`, where 0 is the highest. `*name` stays valid for ever. */
oncely_status oncely_layout_field(const oncely_layout* layout, size_t index, const char** name,
                                  int* bits, int* shift);
/* Gives the share of the lifetime that is used at a time: 0 at the epoch and 1 at the end. */
oncely_status oncely_layout_lifetime_used(const oncely_layout* layout, int64_t unix_ms,
                                          double* share);
/* Gives 1 if both layouts build the same ID from the same parts, and 0 if they do not. */
oncely_status oncely_layout_same_bits(const oncely_layout* layout, const oncely_layout* other,
                                      int* same);

oncely_status oncely_layout_decompose(const oncely_layout* layout, uint64_t id, int64_t* unix_ms,
                                      uint32_t* node, uint32_t* sequence);
/* Builds an ID from parts. The uniqueness guarantee does not cover such an ID. */
oncely_status oncely_layout_compose(const oncely_layout* layout, int64_t unix_ms, uint32_t node,
                                    uint32_t sequence, uint64_t* id);
/* Gives the first and last ID of the times [from_ms, to_ms), for BETWEEN first AND last. If no ID
 * has such a time, first is greater than last. A layout with its node above its time is refused. */
oncely_status oncely_layout_range(const oncely_layout* layout, int64_t from_ms, int64_t to_ms,
                                  uint64_t* first, uint64_t* last);

/* Parses text that consists of decimal digits alone. */
oncely_status oncely_id_parse(const char* text, uint64_t* id);
/* These write and read an ID as 13 characters that sort as the IDs do, which is a TSID's text.
 * Parsing ignores case, and reads O as 0, and I and L as 1. A smaller `size` is refused. */
#define ONCELY_BASE32_TEXT_SIZE 14
oncely_status oncely_id_format_base32(uint64_t id, char* text, size_t size);
oncely_status oncely_id_parse_base32(const char* text, uint64_t* id);
/* Maps an ID to a number in [0, n). It spreads IDs evenly, which id % n does not. */
oncely_status oncely_id_partition(uint64_t id, uint64_t n, uint64_t* partition);

/* ---- Snowflake IDs: unique within a namespace, rising within a generator, below 2^63 ---- */

typedef struct oncely_snowflake oncely_snowflake;

/* Opens a generator that leases a node from the registry at `url`, such as "etcd://db1:2379" or
 * "local". `options` may be NULL. After a failure `*ids` is NULL, as every new handle is. */
oncely_status oncely_snowflake_open(const char* url, const oncely_options* options,
                                    oncely_snowflake** ids);
/* Opens a generator on the registry that ONCELY_REGISTRY names. The options' variables, such as
 * ONCELY_NODE, override `options`. The exception is the namespace: if `options` and
 * ONCELY_NAMESPACE name different ones, opening fails. */
oncely_status oncely_snowflake_from_environment(const oncely_options* options,
                                                oncely_snowflake** ids);

/* After a refusal that should clear within max-wait, these two wait and try again. */
oncely_status oncely_snowflake_next(oncely_snowflake* ids, uint64_t* id);
oncely_status oncely_snowflake_fill(oncely_snowflake* ids, uint64_t* batch, size_t count);
/* These two never wait. The first `*filled` places hold good IDs even after a failure. */
oncely_status oncely_snowflake_try_next(oncely_snowflake* ids, uint64_t* id);
oncely_status oncely_snowflake_try_fill(oncely_snowflake* ids, uint64_t* batch, size_t count,
                                        size_t* filled);

/* Gives a copy of the namespace's layout, which the caller must free. */
oncely_status oncely_snowflake_layout(const oncely_snowflake* ids, oncely_layout** layout);

/* Gives one figure by name. SnowflakeStats in snowflake.hpp says what each means.
 *
 *   ready                      0 or 1
 *   node                       -1 without one
 *   borrowed_ms, drift_ms, lease_left_ms, renewal_latency_us
 *   claims, renewals, registry_writes, registry_failures
 *   refusals                   the sum of the next four
 *   refusals_clock_drift, refusals_lease, refusals_exhausted, refusals_closed
 *   clock_offset_known         0 or 1
 *   clock_offset_ms            0 while it is not known
 *   lifetime_used_ppm          in parts per million
 *   registry_space_used_ppm    -1 if the registry has no quota */
oncely_status oncely_snowflake_stat(const oncely_snowflake* ids, const char* name, int64_t* value);
/* Returns the error that keeps the lease from being claimed or renewed, or ONCELY_OK if there is
 * none. oncely_last_error() explains it. */
oncely_status oncely_snowflake_trouble(const oncely_snowflake* ids);

/* Stops minting for good and releases the node, within 3 s. Other threads may be minting. */
oncely_status oncely_snowflake_close(oncely_snowflake* ids);
/* Closes the generator and frees the handle. NULL is allowed. */
void oncely_snowflake_free(oncely_snowflake* ids);

/* ---- Pools: Snowflake IDs from several nodes, which rise only within each node ---- */

typedef struct oncely_snowflake_pool oncely_snowflake_pool;

/* Claims `nodes` nodes, from 1 to 1,024, or fails and holds none. Each call below works as the
 * generator's call of the same name does. The event handler may run on several threads at once. */
oncely_status oncely_snowflake_pool_open(const char* url, size_t nodes,
                                         const oncely_options* options,
                                         oncely_snowflake_pool** pool);
oncely_status oncely_snowflake_pool_from_environment(size_t nodes, const oncely_options* options,
                                                     oncely_snowflake_pool** pool);

oncely_status oncely_snowflake_pool_next(oncely_snowflake_pool* pool, uint64_t* id);
oncely_status oncely_snowflake_pool_fill(oncely_snowflake_pool* pool, uint64_t* batch,
                                         size_t count);
oncely_status oncely_snowflake_pool_try_next(oncely_snowflake_pool* pool, uint64_t* id);
oncely_status oncely_snowflake_pool_try_fill(oncely_snowflake_pool* pool, uint64_t* batch,
                                             size_t count, size_t* filled);

oncely_status oncely_snowflake_pool_layout(const oncely_snowflake_pool* pool,
                                           oncely_layout** layout);
/* These two describe one of the pool's generators. `index` is from 0 to `nodes` - 1. */
oncely_status oncely_snowflake_pool_stat(const oncely_snowflake_pool* pool, size_t index,
                                         const char* name, int64_t* value);
oncely_status oncely_snowflake_pool_trouble(const oncely_snowflake_pool* pool, size_t index);

oncely_status oncely_snowflake_pool_close(oncely_snowflake_pool* pool);
void oncely_snowflake_pool_free(oncely_snowflake_pool* pool);

/* ---- Tickets: the numbers of a counter that `oncely counter init` made, each once ---- */

typedef struct oncely_tickets oncely_tickets;

/* Opens a generator on 1 to 8 registries. It uses the first that works, until that one fails.
 * `options` may be NULL. */
oncely_status oncely_tickets_open(const char* const* urls, size_t url_count, const char* counter,
                                  const oncely_options* options, oncely_tickets** tickets);
/* Opens a generator on the one registry that ONCELY_REGISTRY names. Variables such as ONCELY_BLOCK
 * override `options`, as they do for oncely_snowflake_from_environment. */
oncely_status oncely_tickets_from_environment(const char* counter, const oncely_options* options,
                                              oncely_tickets** tickets);

/* These work as the calls for Snowflake IDs do, except that the first two wait for a block. */
oncely_status oncely_tickets_next(oncely_tickets* tickets, uint64_t* ticket);
oncely_status oncely_tickets_fill(oncely_tickets* tickets, uint64_t* batch, size_t count);
oncely_status oncely_tickets_try_next(oncely_tickets* tickets, uint64_t* ticket);
oncely_status oncely_tickets_try_fill(oncely_tickets* tickets, uint64_t* batch, size_t count,
                                      size_t* filled);

/* Gives one figure by name: ready (0 or 1), issued, in_hand, blocks, block_size, waits, refusals,
 * registry_writes or registry_failures. */
oncely_status oncely_tickets_stat(const oncely_tickets* tickets, const char* name, int64_t* value);
/* Returns the error that keeps every registry from giving a block, or ONCELY_OK if there is none.
 * oncely_last_error() explains it. */
oncely_status oncely_tickets_trouble(const oncely_tickets* tickets);

oncely_status oncely_tickets_close(oncely_tickets* tickets);
/* Closes the generator and frees the handle. NULL is allowed. */
void oncely_tickets_free(oncely_tickets* tickets);

/* ---- Setting up and watching a namespace ---- */

/* `settings` is a list of names and values that ends with NULL, or is NULL itself:
 *
 *     const char* settings[] = {"namespace", "orders", "lease", "5m", NULL};
 *
 * Every call takes "namespace" and "registry-timeout". The first two calls also take the flags of
 * `oncely registry init` and `oncely counter init`, without their dashes; "force" takes "true".
 * They set `*created` to 1, or to 0 if it all exists as asked. `created` may be NULL.
 *
 * Create namespaces and counters in a deploy step, and not whenever a program starts. A fleet stops
 * when its registry has been wiped. If a starting program created them again, IDs could repeat. */
oncely_status oncely_admin_create_namespace(const char* url, const char* const* settings,
                                            int* created);
oncely_status oncely_admin_create_counter(const char* url, const char* counter,
                                          const char* const* settings, int* created);

/* Reads a namespace, its nodes and its counters at one moment. It writes nothing. */
typedef struct oncely_fleet oncely_fleet;
oncely_status oncely_admin_status(const char* url, const char* const* settings,
                                  oncely_fleet** fleet);
/* Gives one figure by name: held, quarantined and free, which count nodes; first_node, last_node,
 * lease_ms, max_drift_ms, counters, frozen_counters, or errors, which counts unreadable records. */
oncely_status oncely_fleet_stat(const oncely_fleet* fleet, const char* name, int64_t* value);
/* Gives what `oncely registry status --json` prints. The text is valid until `fleet` is freed. */
oncely_status oncely_fleet_json(const oncely_fleet* fleet, const char** json);
/* NULL is allowed. */
void oncely_fleet_free(oncely_fleet* fleet);

/* ---- UUIDs, ULIDs and KSUIDs, which need no registry or handle and sort by memcmp ---- */

typedef struct oncely_uuid {
  uint8_t bytes[16];
} oncely_uuid;
typedef struct oncely_ulid {
  uint8_t bytes[16];
} oncely_ulid;
typedef struct oncely_ksuid {
  uint8_t bytes[20];
} oncely_ksuid;

/* Each function writes `count` IDs. Version 7 UUIDs and monotonic ULIDs rise within the process. */
oncely_status oncely_new_uuid4(oncely_uuid* ids, size_t count);
oncely_status oncely_new_uuid7(oncely_uuid* ids, size_t count);
oncely_status oncely_new_ulid(oncely_ulid* ids, size_t count);
oncely_status oncely_new_monotonic_ulid(oncely_ulid* ids, size_t count);
oncely_status oncely_new_ksuid(oncely_ksuid* ids, size_t count);
/* Makes version 7 UUIDs as PostgreSQL 18 does, with 12 bits for the fraction of the millisecond.
 * They rise among themselves, which limits them to 4,096 a millisecond. */
oncely_status oncely_new_uuid7_precise(oncely_uuid* ids, size_t count);

/* These make IDs for a backfill, from the given time and random bits. */
oncely_status oncely_new_uuid7_at(oncely_uuid* ids, size_t count, int64_t unix_ms);
oncely_status oncely_new_ulid_at(oncely_ulid* ids, size_t count, int64_t unix_ms);
oncely_status oncely_new_ksuid_at(oncely_ksuid* ids, size_t count, int64_t unix_ms);

/* The buffer sizes that the text forms need, including the NUL. A smaller `size` is refused. */
#define ONCELY_UUID_TEXT_SIZE 37
#define ONCELY_ULID_TEXT_SIZE 27
#define ONCELY_KSUID_TEXT_SIZE 28
oncely_status oncely_uuid_format(const oncely_uuid* id, char* text, size_t size);
oncely_status oncely_ulid_format(const oncely_ulid* id, char* text, size_t size);
oncely_status oncely_ksuid_format(const oncely_ksuid* id, char* text, size_t size);

oncely_status oncely_uuid_parse(const char* text, oncely_uuid* id);
oncely_status oncely_ulid_parse(const char* text, oncely_ulid* id);
oncely_status oncely_ksuid_parse(const char* text, oncely_ksuid* id);

/* Only UUIDs of versions 1, 6 and 7 hold a time; others give ONCELY_INVALID_ID. */
oncely_status oncely_uuid_time(const oncely_uuid* id, int64_t* unix_ms);
oncely_status oncely_ulid_time(const oncely_ulid* id, int64_t* unix_ms);
oncely_status oncely_ksuid_time(const oncely_ksuid* id, int64_t* unix_ms);

/* These give the first and last ID of the times [from_ms, to_ms), as oncely_layout_range does. */
oncely_status oncely_uuid7_range(int64_t from_ms, int64_t to_ms, oncely_uuid* first,
                                 oncely_uuid* last);
oncely_status oncely_ulid_range(int64_t from_ms, int64_t to_ms, oncely_ulid* first,
                                oncely_ulid* last);
oncely_status oncely_ksuid_range(int64_t from_ms, int64_t to_ms, oncely_ksuid* first,
                                 oncely_ksuid* last);

/* A TypeID is the text of a prefix and a UUID, such as user_01h455vb4pex5vsknk084sn02q. The prefix
 * has up to 63 of a-z and _, with a letter at each end, and may be "". For a batch, a backfill or a
 * range, format the UUIDs that the calls above give. A smaller size of a buffer is refused. */
#define ONCELY_TYPEID_TEXT_SIZE 91
#define ONCELY_TYPEID_PREFIX_SIZE 64
oncely_status oncely_new_typeid(const char* prefix, char* text, size_t size);
oncely_status oncely_typeid_format(const char* prefix, const oncely_uuid* uuid, char* text,
                                   size_t size);
oncely_status oncely_typeid_parse(const char* text, char* prefix, size_t prefix_size,
                                  oncely_uuid* uuid);

/* Discards buffered random bytes. The library does this by itself after fork, and in each new
 * millisecond. */
void oncely_reseed(void);

/* ---- Masking: Snowflake IDs as opaque tokens that hide their time, node and sequence ---- */

typedef struct oncely_masker oncely_masker;

/* `keys` has one key of 64 hex digits on each line. The first key is used for masking, and every
 * key is tried for unmasking. */
oncely_status oncely_masker_parse(const char* keys, oncely_masker** masker);
/* Reads the keys from a file of at most 64 KiB. */
oncely_status oncely_masker_open(const char* path, oncely_masker** masker);
/* NULL is allowed. */
void oncely_masker_free(oncely_masker* masker);

/* The buffer sizes that a key and a token need, including the NUL. A smaller `size` is refused. */
#define ONCELY_KEY_TEXT_SIZE 65
#define ONCELY_TOKEN_TEXT_SIZE 23
oncely_status oncely_masker_new_key(char* key, size_t size);
oncely_status oncely_masker_mask(const oncely_masker* masker, uint64_t id, char* token,
                                 size_t size);
/* Gives ONCELY_INVALID_ID if the token was altered, or was made under none of the keys. */
oncely_status oncely_masker_unmask(const oncely_masker* masker, const char* token, uint64_t* id);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-use-using) */

#endif
