#pragma once

// What PostgreSQL and MySQL share: one table, one kept connection, and a list of servers of which
// one takes writes. Each call is one message, so a client that stalls holds no lock.

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "registry/registry.hpp"
#include "url/url.hpp"

namespace oncely {

struct SqlFailure {
  /// Two causes are answers, and leave the connection fit for use.
  enum class Cause { other, no_table, duplicate_key };

  std::string why;
  ErrorCode code = ErrorCode::registry_unavailable;
  std::string advice = "check that it runs, and the URL's host and port";
  Cause cause = Cause::other;
};

using SqlRow = std::vector<std::string>;

struct SqlReply {
  std::vector<SqlRow> rows;  ///< Of all statements, up to a failure. NULL is empty.
  std::optional<SqlFailure> failure;
  StoreState store{};       ///< As it was after the statement.
  bool table_gone = false;  ///< oncely_records did not exist at that moment.

  [[nodiscard]] bool failed_for(SqlFailure::Cause cause) const {
    return failure && failure->cause == cause;
  }
  /// Empty if there is no such cell.
  [[nodiscard]] std::string cell(std::size_t row, std::size_t column) const {
    return row < rows.size() && column < rows[row].size() ? rows[row][column] : "";
  }
};

/// The time in a cell that holds Unix milliseconds.
std::optional<WallTime> clock_in(std::string_view cell);

/// One bound on the number of connections.
struct ConnectionLimit {
  std::string_view setting;
  std::string most;  ///< A cell. Anything but a positive number means no bound.
  std::string used;  ///< A cell, which counts the connection that asked.
};

/// Judges the bound that leaves the fewest connections.
std::optional<Finding> judge_connections(std::initializer_list<ConnectionLimit> limits);

/// What it costs to promote a replica that may lag.
constexpr std::string_view cost_of_promotion =
    "a promotion makes new generators wait for the lease + 31s, and freezes counters that have no "
    "--max-rate";

class SqlConnection {
 public:
  SqlConnection() = default;
  SqlConnection(const SqlConnection&) = delete;
  SqlConnection& operator=(const SqlConnection&) = delete;
  virtual ~SqlConnection() = default;

  /// `address` is numeric, or empty if the server's host is no name to resolve.
  virtual std::optional<SqlFailure> open(const Endpoint& server, const std::string& address,
                                         const Deadline& deadline) = 0;
  /// Runs and commits the statement, if any. Ahead of its rows comes a status row, whose first cell
  /// is 0 unless the server is a replica. The reply's `store` is filled in unless it has a failure.
  virtual SqlReply run(std::string_view statement, const Deadline& deadline) = 0;
  [[nodiscard]] virtual int socket() const = 0;
};

class SqlRegistry : public Registry {
 public:
  Result<Snapshot> read(const Read& request, const Deadline& deadline) final;
  Result<Written> cas(const Write& request, const Deadline& deadline) final;
  Result<void> prepare(const Deadline& deadline) final;
  std::vector<Finding> examine(const Deadline& deadline) final;

 protected:
  SqlRegistry(std::string_view product, std::vector<Endpoint> servers, NamespaceLocation location)
      : Registry(std::move(location)), product_(product), servers_(std::move(servers)) {}

  /// Tries the servers in turn, from the last one that worked. A statement that is not `repeatable`
  /// is sent once at most.
  Result<SqlReply> call(std::string_view statement, bool repeatable, const Deadline& deadline);

  /// `key`'s row, as a condition.
  [[nodiscard]] std::string row_of(std::string_view key) const;

 private:
  [[nodiscard]] virtual std::unique_ptr<SqlConnection> new_connection() const = 0;
  /// What to take for the address of the server with this index, if its host is not to be resolved.
  [[nodiscard]] virtual std::optional<std::string> given_address(std::size_t /*server*/) const {
    return std::nullopt;
  }
  [[nodiscard]] virtual std::string literal(std::string_view bytes) const = 0;
  [[nodiscard]] virtual std::string_view create_table() const = 0;
  /// A statement that gives one row: how many records it wrote.
  [[nodiscard]] virtual std::string write(const Write& request) const = 0;
  /// The findings of `examine` that are this product's own.
  virtual std::vector<Finding> examine_settings(const Deadline& deadline) = 0;
  virtual std::optional<Finding> examine_connections(const Deadline& deadline) = 0;
  /// Why a write with this reply may not be durable.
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
