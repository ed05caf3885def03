// This back end for MySQL and MariaDB has the table, its statements and the checks of settings.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "registry/backends.hpp"
#include "registry/libmariadb.hpp"
#include "registry/mysql_connection.hpp"
#include "registry/sql_registry.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

class Mysql final : public SqlRegistry {
 public:
  Mysql(Url url, MysqlTls tls, NamespaceLocation location)
      : SqlRegistry("MySQL", url.endpoints, std::move(location)), url_(std::move(url)), tls_(tls) {}

 private:
  std::vector<Finding> examine_settings(const Deadline& deadline) override {
    const auto reply = call(
        "SELECT @@global.innodb_flush_log_at_trx_commit, @@global.log_bin, @@global.sync_binlog, "
        "(SELECT engine FROM information_schema.tables WHERE table_schema = DATABASE() AND "
        "table_name = 'oncely_records'); "
        "SHOW GLOBAL STATUS WHERE variable_name IN ('Slaves_connected', "
        "'Rpl_semi_sync_master_status', 'Rpl_semi_sync_source_status')",
        true, deadline);
    if (!reply) return {};
    const auto fact = [&reply](std::size_t column) { return printable(reply->cell(1, column)); };
    std::vector<Finding> findings{durability(
        "innodb_flush_log_at_trx_commit", "innodb_flush_log_at_trx_commit is " + fact(0),
        reply->cell(0, 1) != "1", "a crash would lose acknowledged writes; set it to 1")};
    if (!fact(3).empty() && fact(3) != "InnoDB") {
      findings.push_back(durability("table", "oncely_records uses the engine " + fact(3), true,
                                    "run ALTER TABLE oncely_records ENGINE = InnoDB"));
    }
    if (fact(1) == "0" || fact(1) == "OFF") return findings;
    findings.push_back(durability("sync_binlog", "sync_binlog is " + fact(2), fact(2) != "1",
                                  "recovery from a power cut can roll back commits that the binary "
                                  "log lacks; set sync_binlog = 1"));
    findings.push_back(examine_replicas(*reply));
    return findings;
  }

  std::optional<Finding> examine_connections(const Deadline& deadline) override {
    // The session's max_user_connections is the account's own limit, if it has one.
    const auto reply = call(
        "SELECT @@global.max_connections, @@max_user_connections, COUNT(*) FROM "
        "information_schema.processlist WHERE user = SUBSTRING_INDEX(USER(), '@', 1); "
        "SHOW GLOBAL STATUS LIKE 'Threads_connected'",
        true, deadline);
    if (!reply) return std::nullopt;
    return judge_connections(
        {{"max_connections", reply->cell(1, 0), reply->cell(2, 1)},
         {"the user's max_user_connections", reply->cell(1, 1), reply->cell(1, 2)}});
  }

  static Finding examine_replicas(const SqlReply& reply) {
    std::string replicas = "unknown";  // Only MariaDB tells this to an ordinary user.
    bool semisynchronous = false;
    for (std::size_t row = 2; row < reply.rows.size(); ++row) {
      if (reply.cell(row, 0) == "Slaves_connected") replicas = printable(reply.cell(row, 1));
      semisynchronous = semisynchronous || reply.cell(row, 1) == "ON";
    }
    if (replicas == "0") return {Severity::info, "replication", "no replica is connected"};
    return {Severity::info, "replication",
            fmt::format("replication, if any, is {}; replicas: {}; {}",
                        semisynchronous ? "semisynchronous until its timeout" : "asynchronous",
                        replicas, cost_of_promotion),
            "", !semisynchronous};
  }

  [[nodiscard]] bool allows_unsynced() const { return url_.parameter("unsynced") == "allow"; }

  [[nodiscard]] std::unique_ptr<SqlConnection> new_connection() const override {
    return new_mysql_connection(url_, tls_);
  }

  [[nodiscard]] std::string literal(std::string_view bytes) const override {
    return fmt::format("X'{}'",
                       to_hex({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()}));
  }

  [[nodiscard]] std::string_view create_table() const override {
    return "CREATE TABLE IF NOT EXISTS oncely_records (namespace VARBINARY(64) NOT NULL, "
           "name VARBINARY(255) NOT NULL, value BLOB NOT NULL, PRIMARY KEY (namespace, name)) "
           "ENGINE = InnoDB";
  }

  /// The server skips through the primary key for this, and does not read every record.
  [[nodiscard]] std::string_view list_namespaces() const override {
    return "SELECT DISTINCT namespace AS space FROM oncely_records ORDER BY namespace";
  }

  /// The statement itself tests for a replica, since an administrator may write even to one.
  [[nodiscard]] std::string write(const Write& request) const override {
    const std::string safe =
        allows_unsynced() ? "@oncely_replica = 0" : "@oncely_replica = 0 AND @oncely_synced = 1";
    const std::string change =
        request.expected
            ? fmt::format("UPDATE oncely_records SET value = {} WHERE {} AND value = {} AND {}",
                          literal(request.desired), row_of(request.key), literal(*request.expected),
                          safe)
            : fmt::format(
                  "INSERT INTO oncely_records (namespace, name, value) SELECT {}, {}, {} FROM DUAL "
                  "WHERE {}",
                  literal(location().name), literal(request.key), literal(request.desired), safe);
    return change + "; SELECT ROW_COUNT()";
  }

  [[nodiscard]] std::optional<SqlFailure> distrust(const SqlReply& reply) const override {
    if (allows_unsynced() || reply.cell(0, 1) == "1") return std::nullopt;
    return SqlFailure{"it acknowledges commits that a crash would lose, so IDs could repeat",
                      ErrorCode::registry_denied,
                      "set innodb_flush_log_at_trx_commit = 1, or take that risk with "
                      "?unsynced=allow in the URL"};
  }

  Url url_;
  MysqlTls tls_;
};

Result<MysqlTls> read_tls_mode(const Url& url) {
  const bool asked = url.scheme == "mysqls" || url.parameters.contains("ca") ||
                     url.parameters.contains("cert") || url.parameters.contains("key");
  if (!url.parameters.contains("ssl-mode")) {
    return asked ? MysqlTls::verify_identity : MysqlTls::disabled;
  }
  constexpr std::array<std::string_view, 5> names{"disabled", "preferred", "required", "verify_ca",
                                                  "verify_identity"};
  const auto* name = std::find(names.begin(), names.end(), lower(url.parameter("ssl-mode")));
  if (name == names.end()) {
    return bad_argument(
        "ssl-mode must be DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY");
  }
  const auto mode = static_cast<MysqlTls>(name - names.begin());
  if (asked && mode < MysqlTls::required) {
    return bad_argument(
        "mysqls://, ca=, cert= and key= need TLS: write ssl-mode=REQUIRED or stronger");
  }
  if (mode == MysqlTls::verify_ca && url.parameter("ca").empty()) {
    return bad_argument(
        "ssl-mode=VERIFY_CA needs ca=FILE, the authority that signed the server's "
        "certificate");
  }
  return mode;
}

}  // namespace

Opened open_mysql(std::string_view url, NamespaceLocation location) {
  auto parsed = TRY(Url::parse(url, 3306, {"ca", "cert", "key", "ssl-mode", "unsynced"}));
  if (parsed.user.empty() || parsed.path.empty()) {
    return bad_argument("a MySQL registry needs a user and a database: mysql://USER@HOST:PORT/DB");
  }
  if (parsed.parameters.contains("unsynced") && parsed.parameter("unsynced") != "allow") {
    return bad_argument("write unsynced=allow, or leave it out");
  }
  const auto tls = TRY(read_tls_mode(parsed));
  TRY(load_libmariadb());
  return {std::make_unique<Mysql>(std::move(parsed), tls, std::move(location))};
}

}  // namespace oncely
