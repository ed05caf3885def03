// Each call opens its own SQLite connection, so that a forked child inherits no descriptor or lock.

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <thread>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "os/entropy.hpp"
#include "os/files.hpp"
#include "os/fork.hpp"
#include "os/host.hpp"
#include "os/platform.hpp"
#include "protocol/advice.hpp"
#include "protocol/jitter.hpp"
#include "registry/backends.hpp"
#include "registry/libsqlite3.hpp"
#include "registry/neighbours.hpp"
#include "text/strings.hpp"
#include "url/url.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;

constexpr const char* create_table =
    "CREATE TABLE IF NOT EXISTS oncely_records (namespace TEXT NOT NULL, name TEXT NOT NULL, "
    "value TEXT NOT NULL, PRIMARY KEY (namespace, name)) WITHOUT ROWID";

constexpr int has_other_tables = -1;  // A status that SQLite never returns.

/// Holds one connection. After a failure, every later statement does nothing.
class Database {
 public:
  Database(const std::string& path, bool create) {
    sqlite3* handle = nullptr;
    const int flags = SQLITE_OPEN_READWRITE | (create ? SQLITE_OPEN_CREATE : 0);
    const int status = sqlite3_open_v2(path.c_str(), &handle, flags, nullptr);
    handle_.reset(handle);
    if (!check(status)) return;
    // 50 ms lets readers leave during a commit. `attempt` does any longer wait, with no lock held.
    sqlite3_busy_timeout(handle, 50);
    // EXTRA is FULL plus a sync of the folder after the journal's deletion, which is the commit.
    run("PRAGMA synchronous=EXTRA");
    // On macOS, `fsync` leaves the write in the drive's cache. This makes SQLite use F_FULLFSYNC.
    if (ONCELY_PORTABLE_OS) run("PRAGMA fullfsync=ON");
    if (beside_another_sqlite) refuse_other_tables();
  }

  /// Runs a statement, and adds the first two columns of its rows to `rows`.
  void run(const char* sql, std::initializer_list<std::string_view> values = {},
           decltype(Snapshot::rows)* rows = nullptr) {
    sqlite3_stmt* raw = nullptr;
    if (failed() || !check(sqlite3_prepare_v2(handle_.get(), sql, -1, &raw, nullptr))) return;
    const std::unique_ptr<sqlite3_stmt, decltype(sqlite3_finalize)> statement(raw,
                                                                              sqlite3_finalize);
    int index = 0;
    for (const std::string_view value : values) {
      if (!check(sqlite3_bind_text(raw, ++index, value.data(), static_cast<int>(value.size()),
                                   nullptr))) {
        return;
      }
    }
    int status = SQLITE_ROW;
    while ((status = sqlite3_step(raw)) == SQLITE_ROW) {
      if (rows != nullptr) rows->emplace(column(raw, 0), column(raw, 1));
    }
    check(status == SQLITE_DONE ? SQLITE_OK : status);
  }

  [[nodiscard]] bool changed_a_row() const { return sqlite3_changes(handle_.get()) == 1; }

  struct Outcome {
    int status = SQLITE_OK;
    int system_error = 0;
    std::string message;
  };
  [[nodiscard]] const Outcome& outcome() const { return outcome_; }
  [[nodiscard]] bool failed() const { return outcome_.status != SQLITE_OK; }

 private:
  static std::string column(sqlite3_stmt* statement, int index) {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, index));
    if (bytes == nullptr) return {};
    return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement, index))};
  }

  void refuse_other_tables() {
    decltype(Snapshot::rows) tables;
    run("SELECT name, '' FROM sqlite_master WHERE type = 'table' AND name <> 'oncely_records' "
        "AND name NOT LIKE 'sqlite%' LIMIT 1",
        {}, &tables);
    if (!tables.empty()) outcome_ = {has_other_tables, 0, tables.begin()->first};
  }

  bool check(int status) {
    if (status == SQLITE_OK) return true;
    outcome_ = {status, sqlite3_system_errno(handle_.get()), sqlite3_errmsg(handle_.get())};
    return false;
  }

  os::DelayFork delay_;  // A forked child would inherit SQLite's locks and its record of them.
  std::unique_ptr<sqlite3, decltype(sqlite3_close)> handle_{nullptr, sqlite3_close};
  Outcome outcome_;
};

/// Runs `work` on a connection of its own, which is closed when this returns.
template <typename Work>
Database::Outcome with_database(const std::string& path, bool create, Work work) {
  Database database(path, create);
  work(database);
  return database.outcome();
}

Error explain(const std::string& path, const Database::Outcome& outcome) {
  const std::string file = "registry file " + printable(path);
  const int cause = outcome.system_error;
  if (outcome.status == has_other_tables) {
    return bad_argument(fmt::format(
        "{} also holds the table {}. This process has a second copy of SQLite, and IDs could "
        "repeat if both opened the file; give Oncely a file of its own, with "
        "`oncely registry move` if this one is in use",
        file, in_quotes(outcome.message)));
  }
  if (outcome.status == SQLITE_FULL || cause == ENOSPC || cause == EDQUOT || cause == EFBIG) {
    return {ErrorCode::registry_full,
            fmt::format("cannot write {}: the disk is full, or a quota or size limit is reached; "
                        "free some space",
                        file)};
  }
  if (outcome.status == SQLITE_READONLY || cause == EROFS || cause == EACCES || cause == EPERM) {
    return {ErrorCode::registry_read_only,
            fmt::format("{} is read-only for this user; it needs write access to the file and to "
                        "its folder",
                        file)};
  }
  if (outcome.status == SQLITE_CORRUPT || outcome.status == SQLITE_NOTADB ||
      outcome.status == SQLITE_ERROR) {
    return {ErrorCode::registry_corrupt,
            fmt::format("{} is corrupt ({})\n  stop its generators, move the file away, {}", file,
                        outcome.message, advice::init_after_loss)};
  }
  if (outcome.status == SQLITE_BUSY) {
    return {
        ErrorCode::registry_unavailable,
        fmt::format("{} stayed locked; look for a stopped process or an open transaction", file)};
  }
  return {outcome.status == SQLITE_CANTOPEN && cause != EMFILE ? ErrorCode::system
                                                               : ErrorCode::registry_unavailable,
          fmt::format("cannot use {}: {}; check the path", file,
                      cause != 0 ? os::system_message(cause) : outcome.message)};
}

/// SQLite has no clock but this host's. The inode has a part of its own in the incarnation, so that
/// a build which leaves it empty can share the file with one that does not.
StoreState state_of(const std::optional<os::FileIdentity>& file) {
  if (!file) return {os::wall_now(), {}};
  return {os::wall_now(), {.table = file->birth, .copy = file->inode}};
}

class Sqlite final : public Registry {
 public:
  Sqlite(std::string path, NamespaceLocation location)
      : Registry(std::move(location)), path_(std::move(path)) {}

  Result<Snapshot> read(const Read& request, const Deadline& deadline) override {
    // If the file is created or replaced during a read, the read is made again.
    for (int tries = 0; tries < 3; ++tries) {
      const auto file = os::identify_file(path_);
      Snapshot snapshot;
      const auto outcome = attempt(false, deadline, [&](Database& database) {
        snapshot.rows.clear();
        select(request, database, snapshot);
      });
      if (outcome.status != SQLITE_OK && !never_prepared(outcome)) return explain(path_, outcome);
      if (os::identify_file(path_) != file) continue;
      snapshot.store = state_of(file);
      return snapshot;
    }
    return replaced();
  }

  Result<Written> cas(const Write& request, const Deadline& deadline) override {
    bool applied = false;
    const auto file = os::identify_file(path_);
    const auto outcome = attempt(false, deadline, [&](Database& database) {
      if (request.expected) {
        database.run(
            "UPDATE oncely_records SET value = ? WHERE namespace = ? AND name = ? AND "
            "CAST(value AS BLOB) = CAST(? AS BLOB)",
            {request.desired, location().name, request.key, *request.expected});
      } else {
        database.run("INSERT INTO oncely_records VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
                     {location().name, request.key, request.desired});
      }
      applied = !database.failed() && database.changed_a_row();
    });
    if (request.expected && never_prepared(outcome)) return Written{false, state_of(file)};
    if (outcome.status != SQLITE_OK) return explain(path_, outcome);
    if (os::identify_file(path_) != file) return replaced();
    return Written{applied, state_of(file)};
  }

  Result<void> prepare(const Deadline& deadline) override {
    if (is_local()) {
      TRY(create_local_registry(path_));
      return {};
    }
    return result_of(attempt(true, deadline, [](Database& db) { db.run(create_table); }));
  }

  std::vector<Finding> examine(const Deadline& deadline) override {
    std::vector<Finding> findings = examine_file_system();
    // This trial needs the file, the folder and room for a journal, as a real write does. It is
    // never committed, and its row belongs to no namespace.
    const auto trial = attempt(false, deadline, [](Database& database) {
      database.run("BEGIN IMMEDIATE");
      database.run("INSERT OR REPLACE INTO oncely_records VALUES ('', '', '')");
      database.run("ROLLBACK");
    });
    if (auto refusal = refused_write(result_of(trial))) findings.push_back(std::move(*refusal));
    return findings;
  }

  Result<Neighbours> read_neighbours(std::string_view key, const Deadline& deadline) override {
    const std::string query = fmt::format(
        "SELECT space, value FROM ({} WHERE space <> ? LIMIT {}) "
        "CROSS JOIN oncely_records ON namespace = space AND name = ?",
        walk_over_namespaces, most_neighbours);
    decltype(Snapshot::rows) rows;
    const auto outcome = attempt(false, deadline, [&](Database& database) {
      rows.clear();
      database.run(query.c_str(), {location().name, key}, &rows);
    });
    if (!never_prepared(outcome)) TRY(result_of(outcome));
    return Neighbours(rows.begin(), rows.end());
  }

 private:
  [[nodiscard]] std::vector<Finding> examine_file_system() const {
    const auto finding = [this](std::string_view where, std::string advice) {
      return std::vector<Finding>{{advice.empty() ? Severity::info : Severity::warning,
                                   "durability",
                                   fmt::format("{} is on {}", printable(path_), where), advice}};
    };
    switch (os::file_system_of(path_)) {
      case os::FileSystem::local: return finding("a local disk", "");
      case os::FileSystem::network:
        return finding("a network file system, whose locks SQLite cannot rely on",
                       "stop its generators and move the file to a local disk, or leave it with "
                       "`oncely registry move`");
      case os::FileSystem::temporary:
        return finding("a file system that ends with the host or the container",
                       "stop its generators, and move the file to a lasting volume");
      default: return {};
    }
  }

  void select(const Read& request, Database& database, Snapshot& snapshot) const {
    database.run("BEGIN");
    if (request.keys.empty()) {
      const std::string& prefix = request.skip_prefix;
      database.run("SELECT name, value FROM oncely_records WHERE namespace = ? AND name < ?",
                   {location().name, prefix}, &snapshot.rows);
      database.run("SELECT name, value FROM oncely_records WHERE namespace = ? AND name >= ?",
                   {location().name, end_of(prefix)}, &snapshot.rows);
    }
    for (const std::string& key : request.keys) {
      database.run("SELECT name, value FROM oncely_records WHERE namespace = ? AND name = ?",
                   {location().name, key}, &snapshot.rows);
    }
  }

  Result<void> result_of(const Database::Outcome& outcome) const {
    return outcome.status == SQLITE_OK ? Result<void>() : explain(path_, outcome);
  }

  [[nodiscard]] Error replaced() const {
    return {ErrorCode::registry_unavailable,
            fmt::format("registry file {} was replaced or deleted while in use; leave it in place "
                        "while generators run",
                        printable(path_))};
  }

  [[nodiscard]] bool is_local() const { return traits_of(location()).per_user; }

  /// The `local` file is always created with its table, so there a missing table means damage.
  [[nodiscard]] bool never_prepared(const Database::Outcome& outcome) const {
    if (outcome.status == SQLITE_ERROR) {
      return !is_local() && outcome.message.starts_with("no such table");
    }
    return outcome.status == SQLITE_CANTOPEN && outcome.system_error == ENOENT;
  }

  template <typename Work>
  Database::Outcome attempt(bool create, const Deadline& deadline, Work work) {
    for (int tries = 1;; ++tries) {
      Database::Outcome outcome = with_database(path_, create, work);
      if (outcome.status != SQLITE_BUSY || deadline.passed()) return outcome;
      std::this_thread::sleep_for(jitter_.backoff(tries, deadline.slice()));
    }
  }

  std::string path_;
  Jitter jitter_{os::random_number()};
};

}  // namespace

Result<std::string> locate_sqlite(std::string_view url, const Backend& /*backend*/,
                                  NamespaceLocation& /*location*/) {
  const std::string_view path = url.substr(url.find(':') + 1);
  if (path.empty() || path.starts_with(":memory:") || path.starts_with("file:")) {
    return bad_argument("a SQLite registry must be a file that outlives the process: sqlite:PATH");
  }
  if (path.starts_with("//") && !path.starts_with("///")) {
    return bad_argument(
        "write sqlite:PATH without the two slashes, such as sqlite:ids.db or sqlite:/var/ids.db");
  }
  // Parameters are refused, unless a file already has that whole name. Such a file stays in use,
  // because moving to another file would start a new ID space.
  const std::size_t query = path.find('?');
  if (query != std::string_view::npos && !parameter_name(path.substr(query + 1)).empty()) {
    std::error_code failure;
    const std::string_view named = path.substr(0, path.find('/', query));
    if (!std::filesystem::exists(named, failure)) {
      return malformed_url(url, "a SQLite registry takes no parameters; write sqlite:" +
                                    printable(path.substr(0, query)));
    }
  }
  const auto absolute = TRY(os::absolute_path(std::string(path)));
  return "sqlite:" + absolute;
}

Opened open_sqlite(std::string_view url, NamespaceLocation location) {
  return {
      std::make_unique<Sqlite>(std::string(url.substr(url.find(':') + 1)), std::move(location))};
}

Result<std::string> local_registry_path() {
  const auto state = os::environment("XDG_STATE_HOME");
  if (state && state->starts_with('/')) return *state + "/oncely/registry.db";
  if (const auto home = os::environment("HOME")) return *home + "/.local/state/oncely/registry.db";
  return bad_argument(
      "the local registry needs XDG_STATE_HOME or HOME; set one, or name another registry with "
      "--registry or ONCELY_REGISTRY");
}

Result<std::string> locate_local(std::string_view /*url*/, const Backend& /*backend*/,
                                 NamespaceLocation& /*location*/) {
  const std::string path = TRY(local_registry_path());
  return "sqlite:" + TRY(os::absolute_path(path));
}

Result<bool> create_local_registry(const std::string& path) {
  if (access(path.c_str(), F_OK) == 0) return false;
  std::error_code failure;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), failure);
  if (failure) {
    const Error error = explain(path, {SQLITE_CANTOPEN, failure.value(), ""});
    return Error(error.code(),
                 fmt::format("{}\n  or name another registry with --registry or ONCELY_REGISTRY",
                             error.message()));
  }

  // Build the file under another name and move it in, so that an empty file always means damage.
  const std::string draft = path + '.' + os::random_token();
  auto outcome = with_database(draft, true, [](Database& db) { db.run(create_table); });
  if (outcome.status == SQLITE_OK && !os::name_without_replacing(draft, path)) {
    outcome = {SQLITE_CANTOPEN, errno, ""};
  }
  unlink(draft.c_str());
  if (outcome.status == SQLITE_OK) return true;
  if (outcome.system_error == EEXIST) return false;
  return explain(path, outcome);
}

}  // namespace oncely
