/* Uses oncely.h as a C program would. The argument names the part to check. */

#define _POSIX_C_SOURCE 200809L

#include <oncely/oncely.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void check(int holds, int line) {
  if (holds) return;
  fprintf(stderr, "line %d failed; last error: %s\n", line, oncely_last_error());
  exit(1);
}

#define CHECK(condition) check(condition, __LINE__)
#define OK(call) CHECK((call) == ONCELY_OK)
#define FAILS(call, status, words) CHECK((call) == (status) && strstr(oncely_last_error(), words))

static uint64_t batch[10000];

static void count_claims(void* count, oncely_severity severity, const char* kind,
                         const char* message) {
  if (!strcmp(kind, "claimed") && severity <= ONCELY_SEVERITY_INFO && *message) ++*(int*)count;
}

static int always(void* context) { return context == NULL; }

static void snowflake(void) {
  oncely_options* options;
  oncely_snowflake *ids, *second;
  oncely_layout* layout;
  uint64_t id, again, first, last;
  uint32_t node, sequence;
  int64_t time, figure;
  size_t filled;
  int claims = 0;
  OK(oncely_options_new(&options));
  OK(oncely_options_set(options, "node", "7"));
  FAILS(oncely_options_set(options, "node", "x"), ONCELY_INVALID_ARGUMENT, "is no node");
  FAILS(oncely_options_set(options, "nod", "1"), ONCELY_INVALID_ARGUMENT, "no such option");
  OK(oncely_options_on_event(options, count_claims, &claims));
  OK(oncely_snowflake_open("local", options, &ids));
  CHECK(claims == 1);
  OK(oncely_snowflake_next(ids, &id));
  OK(oncely_snowflake_fill(ids, batch, 10000));
  for (size_t i = 0; i < 10000; ++i) CHECK(batch[i] > (i ? batch[i - 1] : id));
  OK(oncely_snowflake_try_fill(ids, batch, 5, &filled));
  CHECK(filled == 5 && batch[0] > batch[9999]);
  OK(oncely_snowflake_stat(ids, "node", &figure));
  CHECK(figure == 7);
  FAILS(oncely_snowflake_stat(ids, "x", &figure), ONCELY_INVALID_ARGUMENT, "no figure");

  OK(oncely_snowflake_layout(ids, &layout));
  OK(oncely_layout_decompose(layout, id, &time, &node, &sequence));
  CHECK(node == 7 && time == (int64_t)(id >> 22) + 1704067200000);
  OK(oncely_layout_compose(layout, time, node, sequence, &again));
  OK(oncely_layout_range(layout, time, time + 1, &first, &last));
  CHECK(again == id && first == id >> 22 << 22 && last == first + (1 << 22) - 1);
  oncely_layout_free(layout);

  OK(oncely_options_cancel_when(options, always, NULL));
  second = ids;
  FAILS(oncely_snowflake_open("local", options, &second), ONCELY_CANCELLED, "cancelled");
  CHECK(second == NULL);
  OK(oncely_options_set(options, "block", "5"));
  FAILS(oncely_snowflake_open("local", options, &second), ONCELY_INVALID_ARGUMENT, "tickets only");
  oncely_options_free(options);
  OK(oncely_snowflake_close(ids));
  FAILS(oncely_snowflake_next(ids, &id), ONCELY_CLOSED, "closed");
  oncely_snowflake_free(ids);
}

static void pool(void) {
  oncely_options* options;
  oncely_snowflake_pool *ids, *second;
  oncely_layout* layout;
  uint64_t id, nodes = 0;
  int64_t figure;
  size_t filled;
  OK(oncely_options_new(&options));
  OK(oncely_options_set(options, "nodes", "4-6"));
  OK(oncely_options_set(options, "cached-clock", "true"));
  FAILS(oncely_snowflake_pool_open("local", 4, options, &ids), ONCELY_INVALID_ARGUMENT, "4-6");
  OK(oncely_snowflake_pool_open("local", 3, options, &ids));
  oncely_options_free(options);
  OK(oncely_snowflake_pool_next(ids, &id));
  OK(oncely_snowflake_pool_fill(ids, batch, 10000));
  for (size_t i = 0; i < 10000; ++i) CHECK(batch[i] != id && (batch[i] >> 12 & 1020) == 4);
  OK(oncely_snowflake_pool_try_fill(ids, batch, 5, &filled));
  OK(oncely_snowflake_pool_try_next(ids, &id));
  CHECK(filled == 5 && id != batch[4]);
  for (size_t i = 0; i < 3; ++i) {
    OK(oncely_snowflake_pool_stat(ids, i, "node", &figure));
    OK(oncely_snowflake_pool_trouble(ids, i));
    nodes |= 1U << figure;
  }
  CHECK(nodes == 0x70);
  FAILS(oncely_snowflake_pool_stat(ids, 3, "node", &figure), ONCELY_INVALID_ARGUMENT, "3 nodes");
  OK(oncely_snowflake_pool_layout(ids, &layout));
  OK(oncely_layout_stat(layout, "node_bits", &figure));
  CHECK(figure == 10);
  oncely_layout_free(layout);

  setenv("ONCELY_REGISTRY", "local", 1);
  OK(oncely_snowflake_pool_from_environment(2, NULL, &second));
  OK(oncely_snowflake_pool_next(second, &id));
  CHECK((id >> 12 & 1023) < 2);
  oncely_snowflake_pool_free(second);
  OK(oncely_snowflake_pool_close(ids));
  FAILS(oncely_snowflake_pool_next(ids, &id), ONCELY_CLOSED, "closed");
  oncely_snowflake_pool_free(ids);
}

static void forking(void) {
  oncely_snowflake* ids;
  uint64_t id;
  int status;
  OK(oncely_snowflake_open("local", NULL, &ids));
  if (fork() == 0) {
    FAILS(oncely_snowflake_try_next(ids, &id), ONCELY_NOT_READY, "forked");
    OK(oncely_snowflake_next(ids, &id));
    oncely_snowflake_free(ids);
    _exit((int)(id >> 12 & 1023) + 10);
  }
  CHECK(wait(&status) > 0 && WEXITSTATUS(status) == 11);
  OK(oncely_snowflake_next(ids, &id));
  CHECK((id >> 12 & 1023) == 0);
  oncely_snowflake_free(ids);
}

static void tickets(void) {
  const char* urls[] = {"local"};
  oncely_options* options;
  oncely_tickets* counter;
  uint64_t ticket;
  int64_t figure;
  FAILS(oncely_tickets_open(urls, 1, "absent", NULL, &counter), ONCELY_COUNTER_MISSING, "absent");
  OK(oncely_options_new(&options));
  OK(oncely_options_set(options, "block", "50"));
  OK(oncely_tickets_open(urls, 1, "orders", options, &counter));
  OK(oncely_tickets_stat(counter, "block_size", &figure));
  OK(oncely_tickets_next(counter, &ticket));
  OK(oncely_tickets_fill(counter, batch, 200));
  CHECK(figure == 50 && ticket == 1 && batch[0] == 2 && batch[199] == 201);
  OK(oncely_tickets_close(counter));
  FAILS(oncely_tickets_try_next(counter, &ticket), ONCELY_CLOSED, "closed");
  oncely_tickets_free(counter);
  OK(oncely_options_set(options, "node", "1"));
  FAILS(oncely_tickets_open(urls, 1, "orders", options, &counter), ONCELY_INVALID_ARGUMENT, "node");
  oncely_options_free(options);
}

#define ROUND_TRIP(kind, mint_at, range_of, size)                                            \
  do {                                                                                       \
    oncely_##kind made, read, first, last;                                                   \
    char text[size];                                                                         \
    int64_t time;                                                                            \
    OK(mint_at(&made, 1, 1700000000000));                                                    \
    OK(range_of(1700000000000, 1700000001000, &first, &last));                               \
    CHECK(memcmp(&first, &made, sizeof made) < 0 && memcmp(&made, &last, sizeof made) < 0);  \
    OK(range_of(1700000001000, 1700000002000, &first, &last));                               \
    CHECK(memcmp(&made, &first, sizeof made) < 0);                                           \
    FAILS(oncely_##kind##_format(&made, text, size - 1), ONCELY_INVALID_ARGUMENT, "buffer"); \
    OK(oncely_##kind##_format(&made, text, size));                                           \
    OK(oncely_##kind##_parse(text, &read));                                                  \
    OK(oncely_##kind##_time(&read, &time));                                                  \
    CHECK(strlen(text) == size - 1 && !memcmp(&made, &read, sizeof made));                   \
    CHECK(time == 1700000000000 && oncely_##kind##_parse("?", &read) == ONCELY_INVALID_ID);  \
  } while (0)

static void texts(void) {
  char text[ONCELY_TYPEID_TEXT_SIZE], again[ONCELY_TYPEID_TEXT_SIZE],
      prefix[ONCELY_TYPEID_PREFIX_SIZE];
  oncely_uuid uuid;
  oncely_layout* seata;
  uint64_t id, last;
  OK(oncely_id_format_base32(392377999526722829, text, ONCELY_BASE32_TEXT_SIZE));
  OK(oncely_id_parse_base32(text, &id));
  CHECK(!strcmp(text, "0AWG1PRQQFZ8D") && id == 392377999526722829);
  FAILS(oncely_id_parse_base32("0AWG", &id), ONCELY_INVALID_ID, "13 characters");
  OK(oncely_new_typeid("api_key", text, sizeof text));
  OK(oncely_typeid_parse(text, prefix, sizeof prefix, &uuid));
  OK(oncely_typeid_format(prefix, &uuid, again, sizeof again));
  CHECK(!strcmp(prefix, "api_key") && uuid.bytes[6] >> 4 == 7 && !strcmp(text, again));
  FAILS(oncely_new_typeid("User", text, sizeof text), ONCELY_INVALID_ARGUMENT, "prefix");
  CHECK(oncely_typeid_parse(again, prefix, 8, &uuid) == ONCELY_INVALID_ARGUMENT);
  OK(oncely_layout_parse("seata", &seata));
  FAILS(oncely_layout_range(seata, 0, 1, &id, &last), ONCELY_INVALID_ARGUMENT, "no range");
  oncely_layout_free(seata);
}

static void wide(void) {
  oncely_uuid uuids[2];
  oncely_ulid ulids[2];
  oncely_ksuid ksuids[2];
  int64_t unix_ms;
  ROUND_TRIP(uuid, oncely_new_uuid7_at, oncely_uuid7_range, ONCELY_UUID_TEXT_SIZE);
  ROUND_TRIP(ulid, oncely_new_ulid_at, oncely_ulid_range, ONCELY_ULID_TEXT_SIZE);
  ROUND_TRIP(ksuid, oncely_new_ksuid_at, oncely_ksuid_range, ONCELY_KSUID_TEXT_SIZE);
  oncely_reseed();
  OK(oncely_new_uuid7(uuids, 2));
  CHECK(uuids[1].bytes[6] >> 4 == 7 && memcmp(uuids, uuids + 1, 16) < 0);
  OK(oncely_new_uuid7_precise(uuids, 2));
  CHECK(uuids[1].bytes[6] >> 4 == 7 && memcmp(uuids, uuids + 1, 8) < 0);
  OK(oncely_new_uuid4(uuids, 2));
  CHECK(uuids[1].bytes[6] >> 4 == 4);
  FAILS(oncely_uuid_time(uuids, &unix_ms), ONCELY_INVALID_ID, "versions");
  OK(oncely_new_monotonic_ulid(ulids, 2));
  CHECK(memcmp(ulids, ulids + 1, 16) < 0);
  OK(oncely_new_ksuid(ksuids, 2));
  CHECK(memcmp(ksuids, ksuids + 1, 20) != 0);
  texts();
}

static int64_t layout_figure(const oncely_layout* layout, const char* name) {
  int64_t value;
  OK(oncely_layout_stat(layout, name, &value));
  return value;
}

static void layouts(void) {
  oncely_layout *layout, *split;
  char text[ONCELY_LAYOUT_TEXT_SIZE];
  const char* name;
  int bits, shift, same;
  double share;
  CHECK(!strcmp(oncely_layout_preset(4), "sonyflake") && oncely_layout_preset(100) == NULL);
  OK(oncely_layout_parse("sonyflake", &layout));
  OK(oncely_layout_name(layout, text, sizeof text));
  CHECK(!strcmp(text, "sonyflake"));
  OK(oncely_layout_spec(layout, text, sizeof text));
  CHECK(!strcmp(text, "time:39,sequence:8,node:16,epoch=2014-09-01,tick=10ms"));
  FAILS(oncely_layout_spec(layout, text, 10), ONCELY_INVALID_ARGUMENT, "256 bytes");
  CHECK(layout_figure(layout, "epoch_ms") == 1409529600000 &&
        layout_figure(layout, "tick_ms") == 10);
  CHECK(layout_figure(layout, "end_ms") == 1409529600000 + (10LL << 39));
  CHECK(layout_figure(layout, "mintable") == 1 && layout_figure(layout, "max_node") == 65535);
  CHECK(layout_figure(layout, "time_bits") == 39 && layout_figure(layout, "time_shift") == 24);
  CHECK(layout_figure(layout, "node_bits") == 16 && layout_figure(layout, "node_shift") == 0);
  CHECK(layout_figure(layout, "sequence_bits") == 8 &&
        layout_figure(layout, "sequence_shift") == 16);
  OK(oncely_layout_lifetime_used(layout, 1409529600000 + (10LL << 38), &share));
  CHECK(share > 0.499 && share < 0.501);
  OK(oncely_layout_with_datacenter_bits(layout, 3, &split));
  OK(oncely_layout_same_bits(layout, split, &same));
  OK(oncely_layout_field(split, 2, &name, &bits, &shift));
  CHECK(same == 1 && layout_figure(split, "field_count") == 4);
  CHECK(!strcmp(name, "datacenter") && bits == 3 && shift == 13);
  FAILS(oncely_layout_field(split, 4, &name, &bits, &shift), ONCELY_INVALID_ARGUMENT, "index");
  oncely_layout_free(split);
  oncely_layout_free(layout);
}

static void masking(void) {
  oncely_masker *masker, *from_file;
  char key[ONCELY_KEY_TEXT_SIZE], token[ONCELY_TOKEN_TEXT_SIZE];
  uint64_t id;
  FILE* file = fopen("keys", "w");
  OK(oncely_masker_new_key(key, sizeof key));
  CHECK(file && fputs(key, file) >= 0 && !fclose(file));
  OK(oncely_masker_parse(key, &masker));
  OK(oncely_masker_open("keys", &from_file));
  FAILS(oncely_masker_mask(masker, 42, token, 22), ONCELY_INVALID_ARGUMENT, "23 bytes");
  OK(oncely_masker_mask(masker, 42, token, sizeof token));
  OK(oncely_masker_unmask(from_file, token, &id));
  CHECK(id == 42 && strlen(token) == 22);
  token[21] = token[21] == 'a' ? 'b' : 'a';
  CHECK(oncely_masker_unmask(masker, token, &id) == ONCELY_INVALID_ID);
  oncely_masker_free(from_file);
  oncely_masker_free(masker);
}

static int64_t figure_of(const oncely_snowflake* ids, const char* name) {
  int64_t value;
  OK(oncely_snowflake_stat(ids, name, &value));
  return value;
}

static void figures(void) {
  oncely_snowflake* ids;
  uint64_t id;
  OK(oncely_snowflake_open("local", NULL, &ids));
  OK(oncely_snowflake_trouble(ids));
  CHECK(figure_of(ids, "lifetime_used_ppm") > 10000 &&
        figure_of(ids, "lifetime_used_ppm") < 1000000);
  CHECK(figure_of(ids, "registry_space_used_ppm") == -1 &&
        figure_of(ids, "renewal_latency_us") > 0);
  CHECK(figure_of(ids, "clock_offset_known") <= 1 &&
        llabs(figure_of(ids, "clock_offset_ms")) < 60000);
  OK(oncely_snowflake_close(ids));
  FAILS(oncely_snowflake_try_next(ids, &id), ONCELY_CLOSED, "closed");
  CHECK(figure_of(ids, "refusals_closed") == 1 && figure_of(ids, "refusals_lease") == 0);
  CHECK(figure_of(ids, "refusals_clock_drift") == 0 && figure_of(ids, "refusals_exhausted") == 0);
  oncely_snowflake_free(ids);
}

static void environment(void) {
  oncely_options* options;
  oncely_snowflake* ids;
  oncely_tickets* counter;
  int64_t figure;
  FAILS(oncely_tickets_from_environment("orders", NULL, &counter), ONCELY_INVALID_ARGUMENT,
        "not set");
  CHECK(!setenv("ONCELY_REGISTRY", "local", 1) && !setenv("ONCELY_BLOCK", "70", 1));
  OK(oncely_tickets_from_environment("orders", NULL, &counter));
  OK(oncely_tickets_stat(counter, "block_size", &figure));
  CHECK(figure == 70 && !setenv("ONCELY_NAMESPACE", "other", 1));
  oncely_tickets_free(counter);
  OK(oncely_options_new(&options));
  OK(oncely_options_set(options, "nodes", "1-2"));
  OK(oncely_options_set(options, "node", "3"));
  OK(oncely_snowflake_from_environment(options, &ids));
  CHECK(figure_of(ids, "node") == 3);
  oncely_snowflake_free(ids);
  OK(oncely_options_set(options, "namespace", "default"));
  FAILS(oncely_snowflake_from_environment(options, &ids), ONCELY_INVALID_ARGUMENT, "unset the");
  oncely_options_free(options);
}

static void* fail_elsewhere(void* unused) {
  CHECK(*oncely_last_error() == '\0');
  FAILS(oncely_new_ulid(NULL, 1), ONCELY_INVALID_ARGUMENT, "NULL");
  return unused;
}

static void errors(void) {
  oncely_layout* layout;
  pthread_t thread;
  FAILS(oncely_layout_parse("nonesuch", &layout), ONCELY_INVALID_ARGUMENT, "nonesuch");
  CHECK(!pthread_create(&thread, NULL, fail_elsewhere, NULL) && !pthread_join(thread, NULL));
  CHECK(strstr(oncely_last_error(), "nonesuch") && oncely_last_retry_after_ms() == -1);
}

static void admin(void) {
  const char* url = "sqlite:ids.db";
  const char* orders[] = {"namespace", "orders", NULL};
  const char* pinned[] = {"namespace", "orders", "lease", "5m", "nodes", "8-11", NULL};
  const char* other[] = {"namespace", "orders", "lease", "1m", NULL};
  const char* start[] = {"namespace", "orders", "start", "1_000", NULL};
  const char* unfinished[] = {"lease", NULL};
  const char* json;
  oncely_options* options;
  oncely_snowflake* ids;
  oncely_fleet* fleet;
  int64_t figure;
  int created;

  FAILS(oncely_admin_status(url, orders, &fleet), ONCELY_NAMESPACE_MISSING, "orders");
  CHECK(fleet == NULL);
  FAILS(oncely_admin_create_namespace(url, start, NULL), ONCELY_INVALID_ARGUMENT, "\"start\"");
  FAILS(oncely_admin_create_namespace(url, unfinished, NULL), ONCELY_INVALID_ARGUMENT, "NULL");
  CHECK(oncely_admin_create_namespace(url, pinned, &created) == ONCELY_OK && created == 1);
  CHECK(oncely_admin_create_namespace(url, pinned, &created) == ONCELY_OK && created == 0);
  FAILS(oncely_admin_create_namespace(url, other, NULL), ONCELY_NAMESPACE_MISMATCH, "lease");
  CHECK(oncely_admin_create_counter(url, "c", start, &created) == ONCELY_OK && created == 1);
  FAILS(oncely_admin_create_counter(url, "c", NULL, NULL), ONCELY_NAMESPACE_MISSING, "default");

  OK(oncely_options_new(&options));
  OK(oncely_options_set(options, "namespace", "orders"));
  OK(oncely_snowflake_open(url, options, &ids));
  FAILS(oncely_admin_status(url, pinned, &fleet), ONCELY_INVALID_ARGUMENT, "\"lease\"");
  OK(oncely_admin_status(url, orders, &fleet));
  CHECK(oncely_fleet_stat(fleet, "held", &figure) == ONCELY_OK && figure == 1);
  CHECK(oncely_fleet_stat(fleet, "free", &figure) == ONCELY_OK && figure == 3);
  CHECK(oncely_fleet_stat(fleet, "lease_ms", &figure) == ONCELY_OK && figure == 300000);
  CHECK(oncely_fleet_json(fleet, &json) == ONCELY_OK && strstr(json, "\"next\":\"1000\""));
  oncely_fleet_free(fleet);
  oncely_snowflake_free(ids);
  oncely_options_free(options);
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } parts[] = {{"snowflake", snowflake}, {"forking", forking}, {"tickets", tickets},
               {"wide", wide},           {"errors", errors},   {"layouts", layouts},
               {"masking", masking},     {"figures", figures}, {"environment", environment},
               {"admin", admin},         {"pool", pool}};
  for (size_t i = 0; argc == 2 && i < sizeof parts / sizeof *parts; ++i) {
    if (strcmp(argv[1], parts[i].name) != 0) continue;
    parts[i].run();
    return 0;
  }
  return 2;
}
