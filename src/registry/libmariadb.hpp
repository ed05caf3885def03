#pragma once

#include <errmsg.h>
#include <mysql.h>
#include <mysqld_error.h>

#include "registry/client_library.hpp"

// clang-format off
#define ONCELY_LIBMARIADB_SYMBOLS(X) \
  X(mysql_close) X(mysql_errno) X(mysql_error) X(mysql_fetch_lengths) X(mysql_fetch_row) \
  X(mysql_field_count) X(mysql_free_result) X(mysql_get_socket) X(mysql_get_ssl_cipher) \
  X(mysql_init) X(mysql_more_results) X(mysql_next_result_cont) X(mysql_next_result_start) \
  X(mysql_num_fields) X(mysql_options) X(mysql_real_connect_cont) X(mysql_real_connect_start) \
  X(mysql_real_query_cont) X(mysql_real_query_start) X(mysql_server_init) \
  X(mysql_store_result_cont) X(mysql_store_result_start)
// clang-format on

namespace oncely {
#ifdef ONCELY_LIBMARIADB_FILE
ONCELY_LOADED_CLIENT(ONCELY_LIBMARIADB_SYMBOLS, load_libmariadb, ONCELY_LIBMARIADB_FILE)
#else
ONCELY_LINKED_CLIENT(ONCELY_LIBMARIADB_SYMBOLS, load_libmariadb)
#endif
}  // namespace oncely
