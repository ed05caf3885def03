#pragma once

// Two copies of SQLite in one process must not open the same file. POSIX locks belong to the
// process, so neither copy sees the other's, and one can roll back what the other has committed.
// The SQLite registry therefore calls through pointers, which a host such as Python can aim at its
// own copy. They hide SQLite's declarations, as those of client_library.hpp do.

#include <sqlite3.h>

// clang-format off
#define ONCELY_LIBSQLITE3_SYMBOLS(X) \
  X(sqlite3_bind_text) X(sqlite3_busy_timeout) X(sqlite3_changes) X(sqlite3_close) \
  X(sqlite3_column_blob) X(sqlite3_column_bytes) X(sqlite3_errmsg) X(sqlite3_finalize) \
  X(sqlite3_open_v2) X(sqlite3_prepare_v2) X(sqlite3_step) X(sqlite3_system_errno)
// clang-format on

namespace oncely {

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name that is being declared.
#define ONCELY_SQLITE_POINTER(name) inline constinit decltype(&::name) name = &::name;
ONCELY_LIBSQLITE3_SYMBOLS(ONCELY_SQLITE_POINTER)

/// Whether the process has another SQLite that the pointers could not be aimed at. The registry
/// then refuses a file with tables of other programs.
inline constinit bool beside_another_sqlite = false;

}  // namespace oncely
