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
  FAILS(oncely_options_set(options, "node", "x"), ONCELY_INVALID_ARGUMENT, "whole number");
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

#define ROUND_TRIP(kind, mint_at, size)                                                      \
  do {                                                                                       \
    oncely_##kind made, read;                                                                \
    char text[size];                                                                         \
    int64_t time;                                                                            \
    OK(mint_at(&made, 1, 1700000000000));                                                    \
    FAILS(oncely_##kind##_format(&made, text, size - 1), ONCELY_INVALID_ARGUMENT, "buffer"); \
    OK(oncely_##kind##_format(&made, text, size));                                           \
    OK(oncely_##kind##_parse(text, &read));                                                  \
    OK(oncely_##kind##_time(&read, &time));                                                  \
    CHECK(strlen(text) == size - 1 && !memcmp(&made, &read, sizeof made));                   \
    CHECK(time == 1700000000000 && oncely_##kind##_parse("?", &read) == ONCELY_INVALID_ID);  \
  } while (0)

static void wide(void) {
  oncely_uuid uuids[2];
  oncely_ulid ulids[2];
  oncely_ksuid ksuids[2];
  int64_t unix_ms;
  ROUND_TRIP(uuid, oncely_new_uuid7_at, ONCELY_UUID_TEXT_SIZE);
  ROUND_TRIP(ulid, oncely_new_ulid_at, ONCELY_ULID_TEXT_SIZE);
  ROUND_TRIP(ksuid, oncely_new_ksuid_at, ONCELY_KSUID_TEXT_SIZE);
  oncely_reseed();
  OK(oncely_new_uuid7(uuids, 2));
  CHECK(uuids[1].bytes[6] >> 4 == 7 && memcmp(uuids, uuids + 1, 16) < 0);
  OK(oncely_new_uuid4(uuids, 2));
  CHECK(uuids[1].bytes[6] >> 4 == 4);
  FAILS(oncely_uuid_time(uuids, &unix_ms), ONCELY_INVALID_ID, "versions");
  OK(oncely_new_monotonic_ulid(ulids, 2));
  CHECK(memcmp(ulids, ulids + 1, 16) < 0);
  OK(oncely_new_ksuid(ksuids, 2));
  CHECK(memcmp(ksuids, ksuids + 1, 20) != 0);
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

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } parts[] = {{"snowflake", snowflake},
               {"forking", forking},
               {"tickets", tickets},
               {"wide", wide},
               {"errors", errors}};
  for (size_t i = 0; argc == 2 && i < sizeof parts / sizeof *parts; ++i) {
    if (strcmp(argv[1], parts[i].name) != 0) continue;
    parts[i].run();
    return 0;
  }
  return 2;
}
