#pragma once

// The PostgreSQL and MySQL back ends share this code: one table, one kept connection, and a list of
// servers of which one takes writes. A call is one message, so a stalled client holds no lock.

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "registry/neighbours.hpp"
#include "registry/registry.hpp"
#include "url/url.hpp"

namespace oncely {

struct SqlFailure {
  /// `no_table` and `duplicate_key` are ordinary answers, and leave the connection fit for use.
  enum class Cause { other, no_table, duplicate_key };

  std::string why;
  ErrorCode code = ErrorCode::registry_unavailable;
  std::string advice = "check that it runs, and the URL's host and port";
  Cause cause = Cause::other;
};

using SqlRow = std::vector<std::string>;

struct SqlReply {
  std::vector<SqlRow> rows;  ///< The rows of all statements, up to any failure. NULL is "".
  std::optional<SqlFailure> failure;
  StoreState store{};       ///< The server's state after the statement.
  bool table_gone = false;  ///< oncely_records did not exist after the statement.

  [[nodiscard]] bool failed_for(SqlFailure::Cause cause) const {
    return failure && failure->cause == cause;
  }
  /// Returns an empty string if there is no such cell.
  [[nodiscard]] std::string cell(std::size_t row, std::size_t column) const {
    return row < rows.size() && column < rows[row].size() ? rows[row][column] : "";
  }
};

/// Parses a cell that holds a time in Unix milliseconds.
std::optional<WallTime> clock_in(std::string_view cell);

struct ConnectionLimit {
  std::string_view setting;
  std::string most;  ///< The limit, as the server gave it. Only a positive number is a limit.
  std::string used;  ///< The connections in use, including the one that asked.
};

/// Judges the limit that leaves the fewest connections free.
std::optional<Finding> judge_connections(std::initializer_list<ConnectionLimit> limits);

/// This text tells an operator what it costs to promote a replica that may lag.
constexpr std::string_view cost_of_promotion =
    "a promotion makes new generators wait for the lease + 31s, and freezes counters that have no "
    "--max-rate";

class SqlConnection {
 public:
  SqlConnection() = default;
  SqlConnection(const SqlConnection&) = delete;
  SqlConnection& operator=(const SqlConnection&) = delete;
  virtual ~SqlConnection() = default;

  /// `address` is numeric. It is empty if the server's host is not a name that needs resolving.
  virtual std::optional<SqlFailure> open(const Endpoint& server, const std::string& address,
                                         const Deadline& deadline) = 0;
  /// Runs and commits the statement, if any. The reply's first row is a status row, whose first
  /// cell is 0 unless the server is a replica. The reply's `store` is set unless it has a failure.
  virtual SqlReply run(std::string_view statement, const Deadline& deadline) = 0;
  [[nodiscard]] virtual int socket() const = 0;
};

class SqlRegistry : public Registry {
 public:
  Result<Snapshot> read(const Read& request, const Deadline& deadline) final;
  Result<Written> cas(const Write& request, const Deadline& deadline) final;
  Result<void> prepare(const Deadline& deadline) final;
  std::vector<Finding> examine(const Deadline& deadline) final;
  Result<Neighbours> read_neighbours(std::string_view key, const Deadline& deadline) final;

 protected:
  SqlRegistry(std::string_view product, std::vector<Endpoint> servers, NamespaceLocation location)
      : Registry(std::move(location)), product_(product), servers_(std::move(servers)) {}

  /// Tries the servers in turn, beginning with the last one that worked. A statement that is not
  /// `repeatable` is sent at most once.
  Result<SqlReply> call(std::string_view statement, bool repeatable, const Deadline& deadline);

  /// Returns the SQL condition that selects the row of `key`.
  [[nodiscard]] std::string row_of(std::string_view key) const;

 private:
  [[nodiscard]] virtual std::unique_ptr<SqlConnection> new_connection() const = 0;
  /// Returns the address for the server with this index, or nothing if its host must be resolved.
  [[nodiscard]] virtual std::optional<std::string> given_address(std::size_t /*server*/) const {
    return std::nullopt;
  }
  [[nodiscard]] virtual std::string literal(std::string_view bytes) const = 0;
  [[nodiscard]] virtual std::string_view create_table() const = 0;
  /// Returns a query that gives each namespace once, in order, in the column `space`.
  [[nodiscard]] virtual std::string_view list_namespaces() const = 0;
  /// Returns a statement for the CAS. It must give one row, with the number of records written.
  [[nodiscard]] virtual std::string write(const Write& request) const = 0;
  /// Returns those findings of `examine` that apply only to this product.
  virtual std::vector<Finding> examine_settings(const Deadline& deadline) = 0;
  virtual std::optional<Finding> examine_connections(const Deadline& deadline) = 0;
  /// Returns a failure if the reply shows that a write may not be durable.
  [[nodiscard]] virtual std::optional<SqlFailure> distrust(const SqlReply& /*reply*/) const {
    return std::nullopt;
  }

  Result<void> try_writing(const Deadline& deadline);
  Result<Snapshot> read_without_table(const Deadline& deadline);
  std::optional<SqlFailure> connect(const Deadline& deadline);
  SqlReply run(std::string_view statement, const Deadline& deadline);
  [[nodiscard]] Error explain(const SqlFailure& failure) const;
  [[nodiscard]] std::string current_server() const;

  std::string_view product_;
  std::vector<Endpoint> servers_;
  std::size_t current_ = 0;
  std::unique_ptr<SqlConnection> connection_;
};

}  // namespace oncely
