/* cc mint.c $(pkg-config --cflags --libs oncely) */

#include <inttypes.h>
#include <oncely/oncely.h>
#include <stdio.h>

int main(void) {
  oncely_snowflake* ids = NULL;
  uint64_t id = 0;
  oncely_status status = oncely_snowflake_from_environment(NULL, &ids); /* $ONCELY_REGISTRY */
  if (status == ONCELY_OK) status = oncely_snowflake_next(ids, &id);
  if (status == ONCELY_OK) {
    printf("%" PRIu64 "\n", id);
  } else {
    fprintf(stderr, "%s\n", oncely_last_error());
  }
  oncely_snowflake_free(ids); /* releases the node */
  return status == ONCELY_OK ? 0 : 1;
}
