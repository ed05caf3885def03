/* Oncely for C99: IDs that never repeat.
 *
 *     cc app.c $(pkg-config --cflags --libs oncely)
 *
 * These rules hold for every function:
 *
 * - One that can fail returns ONCELY_OK or the reason, and oncely_last_error() explains it. After
 *   a failure, use none of its results: a failure is never a special ID.
 * - A NULL pointer gives ONCELY_INVALID_ARGUMENT, unless a comment allows it.
 * - Text is NUL-terminated, and copied if it is needed later. Times are Unix milliseconds.
 * - Any thread may call it, but no other call may be using a handle that is being freed, or options
 *   that are being set.
 * - A handle stays usable on both sides of a fork. In the child, the try_ calls give
 *   ONCELY_NOT_READY until a first next or fill has claimed a node or a block for that child.
 */
#ifndef ONCELY_ONCELY_H
#define ONCELY_ONCELY_H

/* NOLINTBEGIN(modernize-use-using): this is C */

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Status ---- */

/* The numbers are those of oncely::ErrorCode. The list only grows. */
typedef enum oncely_status {
  ONCELY_OK = 0,
  ONCELY_INVALID_ARGUMENT = 1, /* An option, URL, layout, time or pointer makes no sense. */
  ONCELY_INVALID_ID = 2,       /* The text or number is no ID of that kind. */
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
  ONCELY_CANCELLED = 25 /* See oncely_options_cancel_when. An open generator stays usable. */
} oncely_status;

/* Such as "ok" or "clock_drift". Never NULL. */
const char* oncely_status_name(int status);

/* The cause of this thread's last failure and what to do about it, or "" if there was none. The
 * text is at most 2,047 bytes long, and stands until the thread's next failure. */
const char* oncely_last_error(void);

/* How long after that failure the same call should succeed, or -1 if that is not known. */
int64_t oncely_last_retry_after_ms(void);

/* Such as "0.1.0". */
const char* oncely_version(void);

/* ---- Options of a generator ---- */

typedef struct oncely_options oncely_options;

oncely_status oncely_options_new(oncely_options** options);
/* Opening copies the options, so they may be freed straight after. NULL is allowed. */
void oncely_options_free(oncely_options* options);

/* Names and values are the command line's: oncely_options_set(options, "max-wait", "250ms").
 *
 *   both kinds   namespace, max-wait, registry-timeout
 *   Snowflake    node, nodes, layout, max-drift, start-timeout, probe, label, no-clock-check
 *   tickets      block, max-block
 *
 * Opening refuses an option that belongs to the other kind. */
oncely_status oncely_options_set(oncely_options* options, const char* name, const char* value);

typedef enum oncely_severity {
  ONCELY_SEVERITY_DEBUG = 0,
  ONCELY_SEVERITY_INFO = 1,
  ONCELY_SEVERITY_WARNING = 2,
  ONCELY_SEVERITY_ERROR = 3
} oncely_severity;

/* The library prints nothing, so log these. `kind` is a name such as "claimed" or "node_lost". The
 * handler runs on the generator's own thread or on the opening one, and must return promptly. The
 * strings last for the call only. `context` may be NULL. */
typedef void (*oncely_event_handler)(void* context, oncely_severity severity, const char* kind,
                                     const char* message);
oncely_status oncely_options_on_event(oncely_options* options, oncely_event_handler handler,
                                      void* context);

/* Asked every 50 ms, on the waiting thread, while a node or a block is awaited. Anything but 0 ends
 * the wait with ONCELY_CANCELLED. `context` may be NULL. */
typedef int (*oncely_cancel_check)(void* context);
oncely_status oncely_options_cancel_when(oncely_options* options, oncely_cancel_check check,
                                         void* context);

/* ---- Layouts: what the bits of a Snowflake ID mean ---- */

typedef struct oncely_layout oncely_layout;

/* A preset such as "default" or "twitter", or "time:41,node:13,sequence:10,epoch=2024-01-01". */
oncely_status oncely_layout_parse(const char* text, oncely_layout** layout);
/* NULL is allowed. */
void oncely_layout_free(oncely_layout* layout);

oncely_status oncely_layout_decompose(const oncely_layout* layout, uint64_t id, int64_t* unix_ms,
                                      uint32_t* node, uint32_t* sequence);
/* A composed ID is outside the uniqueness guarantee. */
oncely_status oncely_layout_compose(const oncely_layout* layout, int64_t unix_ms, uint32_t node,
                                    uint32_t sequence, uint64_t* id);
/* The IDs of [from_ms, to_ms), for BETWEEN first AND last. If there are none, first > last. */
oncely_status oncely_layout_range(const oncely_layout* layout, int64_t from_ms, int64_t to_ms,
                                  uint64_t* first, uint64_t* last);

/* Reads decimal digits and nothing else. */
oncely_status oncely_id_parse(const char* text, uint64_t* id);
/* Spreads IDs evenly over [0, n), which id % n does not. */
oncely_status oncely_id_partition(uint64_t id, uint64_t n, uint64_t* partition);

/* ---- Snowflake IDs: unique within a namespace, rising within a generator, below 2^63 ---- */

typedef struct oncely_snowflake oncely_snowflake;

/* Leases a node from the registry at `url`, such as "etcd://db1:2379", or "local" for this host
 * alone. `options` may be NULL. After a failure `*ids` is NULL, as with every new handle. */
oncely_status oncely_snowflake_open(const char* url, const oncely_options* options,
                                    oncely_snowflake** ids);
/* The same for $ONCELY_REGISTRY. ONCELY_NODE and the other variables override `options`, but two
 * different namespaces are an error. */
oncely_status oncely_snowflake_from_environment(const oncely_options* options,
                                                oncely_snowflake** ids);

/* These wait up to max-wait, and only for a refusal that should clear by then. */
oncely_status oncely_snowflake_next(oncely_snowflake* ids, uint64_t* id);
oncely_status oncely_snowflake_fill(oncely_snowflake* ids, uint64_t* batch, size_t count);
/* These never wait. The first `*filled` places hold good IDs even after a failure. */
oncely_status oncely_snowflake_try_next(oncely_snowflake* ids, uint64_t* id);
oncely_status oncely_snowflake_try_fill(oncely_snowflake* ids, uint64_t* batch, size_t count,
                                        size_t* filled);

/* A copy of the namespace's layout, which the caller frees. */
oncely_status oncely_snowflake_layout(const oncely_snowflake* ids, oncely_layout** layout);

/* One figure by name: ready (0 or 1), node (-1 without one), borrowed_ms, drift_ms, lease_left_ms,
 * refusals, claims, renewals, registry_writes or registry_failures. */
oncely_status oncely_snowflake_stat(const oncely_snowflake* ids, const char* name, int64_t* value);

/* Stops minting for good and releases the node, within 3 s. Other threads may be minting. */
oncely_status oncely_snowflake_close(oncely_snowflake* ids);
/* Closes too. NULL is allowed. */
void oncely_snowflake_free(oncely_snowflake* ids);

/* ---- Tickets: the numbers of a counter that `oncely counter init` made, each once ---- */

typedef struct oncely_tickets oncely_tickets;

/* Takes 1 to 8 registries, and uses the first that works until it fails. `options` may be NULL. */
oncely_status oncely_tickets_open(const char* const* urls, size_t url_count, const char* counter,
                                  const oncely_options* options, oncely_tickets** tickets);

/* As for Snowflake IDs. The wait is for a block. */
oncely_status oncely_tickets_next(oncely_tickets* tickets, uint64_t* ticket);
oncely_status oncely_tickets_fill(oncely_tickets* tickets, uint64_t* batch, size_t count);
oncely_status oncely_tickets_try_next(oncely_tickets* tickets, uint64_t* ticket);
oncely_status oncely_tickets_try_fill(oncely_tickets* tickets, uint64_t* batch, size_t count,
                                      size_t* filled);

/* ready, issued, in_hand, blocks, block_size, waits, refusals, registry_writes or
 * registry_failures. */
oncely_status oncely_tickets_stat(const oncely_tickets* tickets, const char* name, int64_t* value);

oncely_status oncely_tickets_close(oncely_tickets* tickets);
/* Closes too. NULL is allowed. */
void oncely_tickets_free(oncely_tickets* tickets);

/* ---- UUIDs, ULIDs and KSUIDs: no registry, no handle. memcmp orders them. ---- */

typedef struct oncely_uuid {
  uint8_t bytes[16];
} oncely_uuid;
typedef struct oncely_ulid {
  uint8_t bytes[16];
} oncely_ulid;
typedef struct oncely_ksuid {
  uint8_t bytes[20];
} oncely_ksuid;

/* Each writes `count` IDs. Version 7 UUIDs and monotonic ULIDs rise within the process. */
oncely_status oncely_new_uuid4(oncely_uuid* ids, size_t count);
oncely_status oncely_new_uuid7(oncely_uuid* ids, size_t count);
oncely_status oncely_new_ulid(oncely_ulid* ids, size_t count);
oncely_status oncely_new_monotonic_ulid(oncely_ulid* ids, size_t count);
oncely_status oncely_new_ksuid(oncely_ksuid* ids, size_t count);

/* For backfills: this time, and random bits. */
oncely_status oncely_new_uuid7_at(oncely_uuid* ids, size_t count, int64_t unix_ms);
oncely_status oncely_new_ulid_at(oncely_ulid* ids, size_t count, int64_t unix_ms);
oncely_status oncely_new_ksuid_at(oncely_ksuid* ids, size_t count, int64_t unix_ms);

/* The sizes that the text forms need, with the NUL. A smaller `size` is refused. */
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

/* Discards buffered randomness, as happens by itself after fork and in each new millisecond. */
void oncely_reseed(void);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-use-using) */

#endif
