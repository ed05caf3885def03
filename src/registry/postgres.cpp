// This back end uses libpq without blocking. Each call is one simple query, and so one transaction.
// No setting outlasts it, because behind a pooler, session state would leak between clients.

#include <fmt/core.h>
#include <poll.h>

#include <array>

#include "diagnostics/try.hpp"
#include "os/fork.hpp"
#include "registry/backends.hpp"
#include "registry/libpq.hpp"
#include "registry/network.hpp"
#include "registry/postgres_url.hpp"
#include "registry/sql_registry.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

using Settings = PostgresTarget::Settings;
constexpr auto npos = std::string_view::npos;

// Under a stricter isolation level, a lost race would be an error. Warnings must reach us whatever
// the role's settings, since one reports a cancelled wait for a standby. synchronous_commit is set
// to `on` unless it is `remote_apply`, the only stronger value.
constexpr const char* preamble =
    "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL client_min_messages = warning; "
    "SET LOCAL lock_timeout = {}; "
    "SELECT pg_is_in_recovery()::int, "
    "current_setting('synchronous_commit'), set_config('synchronous_commit', "
    "CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' "
    "ELSE 'on' END, true); {}";

// This runs after the statement, in the same transaction. The statement's lock is still held, so
// the name means the table that the statement used, even if a restore swapped tables meanwhile.
constexpr const char* postscript =
    "; SELECT {}, to_regclass('oncely_records')::oid, "
    "(extract(epoch FROM clock_timestamp()) * 1000)::bigint";

/// These expressions identify the cluster, the timeline and the server process. A hosted service,
/// or the rights of the role, may forbid any of them.
using Identifiers = std::array<std::string_view, 3>;
constexpr Identifiers all_identifiers{
    "(SELECT system_identifier FROM pg_control_system())",
    "CASE WHEN NOT pg_is_in_recovery() THEN left(pg_walfile_name(pg_current_wal_lsn()), 8) END",
    "(extract(epoch FROM pg_postmaster_start_time()) * 1000000)::bigint"};

/// Returns whether the same statement would fail again. The SQLSTATE classes that may pass are a
/// broken connection, a rollback, a lack of resources, an operator's action and a system error.
bool is_refusal(std::string_view state) {
  const std::string_view kind = state.substr(0, 2);
  return !kind.empty() && kind != "08" && kind != "40" && kind != "53" && kind != "57" &&
         kind != "58";
}

std::string text_of(const char* text) { return text != nullptr ? text : ""; }

/// Returns libpq's message as one line, without its hints and source locations.
std::string one_line(std::string_view message) {
  std::vector<std::string_view> lines;
  for (std::string_view line : split(message, '\n')) {
    constexpr std::string_view lead = " failed: ";
    if (line.starts_with("connection to server") && line.find(lead) != npos) {
      line.remove_prefix(line.find(lead) + lead.size());
    }
    if (line.empty() || line.starts_with('\t') || line.starts_with("LOCATION:")) continue;
    if (lines.empty() || lines.back() != line) lines.push_back(line);
  }
  return printable(join(lines, "; "));
}

SqlFailure classify(std::string_view state, const std::string& why) {
  if (state == "42P01") return {why, ErrorCode::namespace_missing, "", SqlFailure::Cause::no_table};
  if (state == "42501" || state == "3F000") {
    return {why, ErrorCode::registry_denied,
            "the role needs SELECT, INSERT and UPDATE on oncely_records, and for the first init "
            "CREATE on a schema in its search_path"};
  }
  if (state == "25006") {
    return {why, ErrorCode::registry_read_only,
            "name the primary in the URL, and check default_transaction_read_only"};
  }
  if (state == "53100") return {why, ErrorCode::registry_full, "free some space on its disk"};
  if (state == "55P03") {
    return {why, ErrorCode::registry_unavailable,
            "look for an open transaction on oncely_records, or a missing synchronous standby"};
  }
  if (state == "42P10") {
    return {why, ErrorCode::registry_unavailable,
            "oncely_records lacks its primary key (namespace, name); if a restore is running, wait "
            "for it"};
  }
  if (state == "42703" || state.starts_with("XX00")) {
    return {why, ErrorCode::registry_corrupt, "check the table oncely_records"};
  }
  return {why};
}

/// A failed login gives only a message, which includes the SQLSTATE if the server sent one.
SqlFailure classify_login(const std::string& why) {
  const auto mentions = [&why](std::string_view words) { return why.find(words) != npos; };
  if (mentions("53300:") || mentions("max_client_conn")) {
    return {why, ErrorCode::registry_unavailable,
            "each process that mints keeps a connection: raise max_connections, or use pgbouncer"};
  }
  if (mentions("certificate") || mentions("does not support SSL") || mentions("private key")) {
    return {why, ErrorCode::registry_denied,
            "check the URL's sslmode, sslrootcert, sslcert and sslkey, and the host name"};
  }
  for (const char* sign : {"28P01:", "28000:", "3D000:", "42501:", "authentication failed",
                           "no password supplied", "no such database"}) {
    if (mentions(sign)) {
      return {why, ErrorCode::registry_denied,
              "check the URL's user, password and database, and pg_hba.conf"};
    }
  }
  if (mentions("invalid ") && mentions(" value")) {
    return {why, ErrorCode::invalid_argument, "correct the URL"};
  }
  return {why};
}

class Connection final : public SqlConnection {
 public:
  explicit Connection(Settings settings) : settings_(std::move(settings)) {}
  ~Connection() override {
    const os::DelayFork delay;
    PQfinish(handle_);
  }

  std::optional<SqlFailure> open(const Endpoint& server, const std::string& address,
                                 const Deadline& deadline) override {
    if (!server.host.empty()) settings_["host"] = server.host;
    if (!server.host.empty()) settings_["port"] = std::to_string(server.port);
    if (!address.empty()) settings_["hostaddr"] = address;
    std::vector<const char*> names;
    std::vector<const char*> values;
    for (const auto& [name, value] : settings_) {
      names.push_back(name.c_str());
      values.push_back(value.c_str());
    }
    names.push_back(nullptr);
    values.push_back(nullptr);

    const os::DelayFork delay;
    handle_ = PQconnectStartParams(names.data(), values.data(), 0);
    PQsetNoticeReceiver(handle_, on_notice, this);
    PQsetErrorVerbosity(handle_, PQERRORS_VERBOSE);
    auto step = PQstatus(handle_) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
    for (; step != PGRES_POLLING_OK; step = PQconnectPoll(handle_)) {
      if (step == PGRES_POLLING_FAILED) return classify_login(last_error());
      if (await_socket(socket(), step == PGRES_POLLING_READING ? POLLIN : POLLOUT, deadline) == 0) {
        return SqlFailure{no_answer};
      }
    }
    if (PQsetnonblocking(handle_, 1) != 0) return SqlFailure{last_error()};
    return choose_identifiers(deadline);
  }

  SqlReply run(std::string_view statement, const Deadline& deadline) override {
    // The lock timeout keeps abandoned statements from piling up on the server.
    const auto lock_timeout = std::max<std::int64_t>(deadline.left().count() * 9 / 10, 1);
    SqlReply reply = exchange(fmt::format(preamble, lock_timeout, statement) +
                                  fmt::format(postscript, join(identifiers_, ", ")),
                              deadline);
    if (reply.failure || reply.rows.empty()) return reply;
    const auto told = [&reply](std::size_t column) {
      return reply.cell(reply.rows.size() - 1, column);
    };
    reply.store = {.clock = clock_in(told(4)),
                   .incarnation = {.cluster = told(0), .table = told(3), .primary = told(1)},
                   .server = told(2)};
    reply.table_gone = told(3).empty();
    reply.rows.pop_back();
    // A commit whose wait for a standby was cancelled reports success, with only a warning.
    if (!warning_.empty()) {
      reply.failure = {"the commit is in doubt: " + warning_, ErrorCode::registry_unavailable,
                       "check its synchronous standbys"};
    }
    return reply;
  }

  [[nodiscard]] int socket() const override { return PQsocket(handle_); }

 private:
  /// Puts NULL in place of each identifier that this server refuses to this role. A passing fault
  /// fails the connection instead, because a NULL would hide promotions while the connection lasts.
  std::optional<SqlFailure> choose_identifiers(const Deadline& deadline) {
    auto failure = exchange("SELECT " + join(identifiers_, ", "), deadline).failure;
    if (!failure || !is_refusal(sql_state_)) return failure;
    for (std::string_view& identifier : identifiers_) {
      failure = exchange(fmt::format("SELECT {}", identifier), deadline).failure;
      if (failure && !is_refusal(sql_state_)) return failure;
      if (failure) identifier = "NULL";
    }
    return std::nullopt;
  }

  SqlReply exchange(const std::string& query, const Deadline& deadline) {
    const os::DelayFork delay;
    warning_.clear();
    sql_state_.clear();
    SqlReply reply;
    if (PQsendQuery(handle_, query.c_str()) == 0) return {{}, SqlFailure{last_error()}};
    for (;;) {
      if (auto failure = await_result(deadline)) {
        // A server that ends the session says why first, so keep that reason if there is one.
        if (!reply.failed_for(SqlFailure::Cause::other)) reply.failure = std::move(failure);
        return reply;
      }
      const std::unique_ptr<PGresult, decltype(PQclear)> result(PQgetResult(handle_), PQclear);
      if (!result) return reply;
      collect(result.get(), reply);
    }
  }

  static std::string message_of(const PGresult* result) {
    const char* primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    return one_line(primary != nullptr ? primary : PQresultErrorMessage(result));
  }

  static void on_notice(void* self, const PGresult* notice) {
    const std::string level = text_of(PQresultErrorField(notice, PG_DIAG_SEVERITY_NONLOCALIZED));
    if (level == "WARNING") static_cast<Connection*>(self)->warning_ = message_of(notice);
  }

  void collect(const PGresult* result, SqlReply& reply) {
    const ExecStatusType status = PQresultStatus(result);
    if (status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK && !reply.failure) {
      sql_state_ = text_of(PQresultErrorField(result, PG_DIAG_SQLSTATE));
      reply.failure = classify(sql_state_, message_of(result));
    }
    for (int row = 0; row < PQntuples(result); ++row) {
      SqlRow& cells = reply.rows.emplace_back();
      for (int i = 0; i < PQnfields(result); ++i) cells.emplace_back(PQgetvalue(result, row, i));
    }
  }

  std::optional<SqlFailure> await_result(const Deadline& deadline) {
    for (;;) {
      const int unsent = PQflush(handle_);
      if (unsent < 0 || PQstatus(handle_) == CONNECTION_BAD) return SqlFailure{last_error()};
      if (unsent == 0 && PQisBusy(handle_) == 0) return std::nullopt;
      if (await_socket(socket(), unsent > 0 ? POLLIN | POLLOUT : POLLIN, deadline) == 0) {
        return SqlFailure{no_answer, ErrorCode::registry_unavailable,
                          "check that it runs, and its synchronous standbys if it has any"};
      }
      if (PQconsumeInput(handle_) == 0) return SqlFailure{last_error()};
    }
  }

  [[nodiscard]] std::string last_error() const { return one_line(PQerrorMessage(handle_)); }

  Settings settings_;
  PGconn* handle_ = nullptr;
  Identifiers identifiers_ = all_identifiers;
  std::string warning_;    // The warning from the last exchange, if any.
  std::string sql_state_;  // The SQLSTATE of the last exchange's failure, if any.
};

class Postgres final : public SqlRegistry {
 public:
  Postgres(PostgresTarget target, NamespaceLocation location)
      : SqlRegistry("PostgreSQL", target.servers, std::move(location)),
        target_(std::move(target)) {}

 private:
  std::vector<Finding> examine_settings(const Deadline& deadline) override {
    const auto reply = call(
        "SELECT current_setting('fsync'), current_setting('full_page_writes'), "
        "current_setting('synchronous_standby_names'), (SELECT count(*) FROM pg_stat_replication), "
        "(SELECT relpersistence FROM pg_class WHERE oid = to_regclass('oncely_records'))",
        true, deadline);
    if (!reply) return {};
    const auto fact = [&reply](std::size_t column) { return printable(reply->cell(1, column)); };
    const std::string commit = printable(reply->cell(0, 1));
    std::vector<Finding> findings{
        durability("fsync", "fsync is " + fact(0), fact(0) != "on",
                   "a power cut would lose acknowledged writes; set fsync = on"),
        durability("full_page_writes", "full_page_writes is " + fact(1), fact(1) != "on",
                   "set full_page_writes = on, unless the file system never tears a page"),
        {Severity::info, "synchronous_commit",
         fmt::format("synchronous_commit is {}; Oncely commits with {}", commit,
                     printable(reply->cell(0, 2)))},
        judge_standbys(fact(2), fact(3))};
    if (fact(4) == "u") {
      findings.push_back(durability("table", "oncely_records is unlogged, so a crash empties it",
                                    true, "run ALTER TABLE oncely_records SET LOGGED"));
    }
    if (auto blind = judge_identifiers(reply->store)) findings.push_back(std::move(*blind));
    return findings;
  }

  static Finding judge_standbys(const std::string& synchronous, const std::string& count) {
    if (!synchronous.empty()) {
      return {Severity::info, "replication",
              fmt::format("commits wait for {}; if no other standby is ever promoted, `oncely "
                          "registry set --failover lossless` makes a promotion cost nothing",
                          in_quotes(synchronous))};
    }
    std::string message = "no standby is synchronous; asynchronous replicas: " + count;
    if (count != "0") {
      message += fmt::format(
          "; {} (`oncely registry set --failover lossless` is for synchronous standbys)",
          cost_of_promotion);
    }
    return {Severity::info, "replication", message, "", count != "0"};
  }

  static std::optional<Finding> judge_identifiers(const StoreState& store) {
    std::vector<std::string_view> functions;
    std::vector<std::string_view> losses;
    const auto check = [&](const std::string& part, const char* function, const char* loss) {
      if (!part.empty()) return;
      functions.emplace_back(function);
      losses.emplace_back(loss);
    };
    check(store.incarnation.cluster, "pg_control_system()", "a move to a new cluster");
    check(store.incarnation.primary, "pg_walfile_name(pg_current_wal_lsn())",
          "a promotion or a point-in-time recovery");
    check(store.server, "pg_postmaster_start_time()", "the promotion of a second standby");
    if (functions.empty()) return std::nullopt;
    return Finding{Severity::warning, "incarnation",
                   fmt::format("this server refuses {}, so generators may not notice {}",
                               join(functions, " and "), join(losses, ", or ")),
                   "grant EXECUTE to the role if the service allows it, or run `oncely registry "
                   "recover` after each such loss"};
  }

  std::optional<Finding> examine_connections(const Deadline& deadline) override {
    // A superuser is exempt from the limits of roles and databases.
    const auto reply = call(
        "SELECT current_setting('max_connections')::int - "
        "current_setting('superuser_reserved_connections')::int - "
        "coalesce(current_setting('reserved_connections', true)::int, 0), "
        "(SELECT sum(numbackends) FROM pg_stat_database), "
        "CASE WHEN NOT rolsuper THEN rolconnlimit END, "
        "(SELECT count(*) FROM pg_stat_activity WHERE usename = session_user), "
        "CASE WHEN NOT rolsuper THEN datconnlimit END, pg_stat_get_db_numbackends(pg_database.oid) "
        "FROM pg_roles, pg_database WHERE rolname = session_user AND datname = current_database()",
        true, deadline);
    if (!reply) return std::nullopt;
    return judge_connections(
        {{"max_connections", reply->cell(1, 0), reply->cell(1, 1)},
         {"the role's CONNECTION LIMIT", reply->cell(1, 2), reply->cell(1, 3)},
         {"the database's CONNECTION LIMIT", reply->cell(1, 4), reply->cell(1, 5)}});
  }

  [[nodiscard]] std::unique_ptr<SqlConnection> new_connection() const override {
    return std::make_unique<Connection>(target_.settings);
  }

  [[nodiscard]] std::optional<std::string> given_address(std::size_t server) const override {
    const std::string& host = target_.servers[server].host;
    if (!target_.addresses[server].empty()) return target_.addresses[server];
    const bool is_name = !host.empty() && host.front() != '/' && host.front() != '@';
    return is_name ? std::nullopt : std::optional<std::string>("");
  }

  /// An escape string means the same under every setting and encoding.
  [[nodiscard]] std::string literal(std::string_view bytes) const override {
    std::string text = "E'";
    for (const char c : bytes) {
      const bool plain = c >= ' ' && c <= '~' && c != '\'' && c != '\\';
      text += plain ? std::string(1, c) : fmt::format("\\x{:02x}", static_cast<std::uint8_t>(c));
    }
    return text + '\'';
  }

  [[nodiscard]] std::string_view create_table() const override {
    return R"(CREATE TABLE IF NOT EXISTS oncely_records (namespace text COLLATE "C", )"
           R"(name text COLLATE "C", value text COLLATE "C" NOT NULL, )"
           "PRIMARY KEY (namespace, name))";
  }

  [[nodiscard]] std::string_view list_namespaces() const override { return walk_over_namespaces; }

  [[nodiscard]] std::string write(const Write& request) const override {
    const std::string change =
        request.expected
            ? fmt::format("UPDATE oncely_records SET value = {} WHERE {} AND value = {}",
                          literal(request.desired), row_of(request.key), literal(*request.expected))
            : fmt::format(
                  "INSERT INTO oncely_records (namespace, name, value) VALUES ({}, {}, {}) "
                  "ON CONFLICT (namespace, name) DO NOTHING",
                  literal(location().name), literal(request.key), literal(request.desired));
    return fmt::format("WITH written AS ({} RETURNING 1) SELECT count(*) FROM written", change);
  }

  PostgresTarget target_;
};

}  // namespace

Opened open_postgres(std::string_view url, NamespaceLocation location) {
  auto target = TRY(read_postgres_url(url, location));
  return {std::make_unique<Postgres>(std::move(target), std::move(location))};
}

}  // namespace oncely
