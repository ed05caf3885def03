#include "registry/sql_registry.hpp"

#include <fmt/core.h>
#include <poll.h>

#include "diagnostics/try.hpp"
#include "protocol/advice.hpp"
#include "registry/backends.hpp"
#include "registry/network.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

using Cause = SqlFailure::Cause;

/// An idle connection has nothing to read, unless the server has said goodbye.
bool was_dropped(const SqlConnection& connection) {
  pollfd watched{connection.socket(), POLLIN, 0};
  return poll(&watched, 1, 0) != 0;
}

}  // namespace

std::optional<WallTime> clock_in(std::string_view cell) {
  const auto unix_ms = parse_number(cell, 0, std::uint64_t{1} << 53);
  if (!unix_ms) return std::nullopt;
  return WallTime(std::chrono::milliseconds(static_cast<std::int64_t>(*unix_ms)));
}

std::optional<Finding> judge_connections(std::initializer_list<ConnectionLimit> limits) {
  std::optional<Finding> tightest;
  std::uint64_t fewest = UINT64_MAX;
  for (const ConnectionLimit& limit : limits) {
    const auto most = parse_number(limit.most, 1, UINT32_MAX);
    const auto used = parse_number(limit.used, 1, UINT32_MAX);
    if (!most || !used) continue;
    const std::uint64_t left = *most - std::min(*most, *used - 1);
    const bool few = left < 5 || left * 10 < *most;
    const bool warned = tightest && tightest->severity == Severity::warning;
    if (few == warned ? left >= fewest : warned) continue;
    fewest = left;
    tightest = durability(
        "connections",
        fmt::format("{} of {} connections are left under {}", left, *most, limit.setting), few,
        fmt::format("each process that mints keeps a connection; raise {}", limit.setting));
  }
  return tightest;
}

Result<Snapshot> SqlRegistry::read(const Read& request, const Deadline& deadline) {
  std::string query =
      "SELECT name, value FROM oncely_records WHERE namespace = " + literal(location().name);
  std::vector<std::string> keys;
  keys.reserve(request.keys.size());
  for (const std::string& key : request.keys) keys.push_back(literal(key));
  if (!keys.empty()) {
    query += fmt::format(" AND name IN ({})", join(keys, ", "));
  } else if (const std::string& prefix = request.skip_prefix; !prefix.empty()) {
    query +=
        fmt::format(" AND (name < {} OR name >= {})", literal(prefix), literal(end_of(prefix)));
  }
  const auto reply = TRY(call(query, true, deadline));
  if (reply.failure || reply.table_gone) return read_without_table(deadline);
  Snapshot snapshot{{}, reply.store};
  for (std::size_t row = 1; row < reply.rows.size(); ++row) {
    snapshot.rows[reply.cell(row, 0)] = reply.cell(row, 1);
  }
  return snapshot;
}

Result<Snapshot> SqlRegistry::read_without_table(const Deadline& deadline) {
  const auto reply = TRY(call("", true, deadline));
  Snapshot empty{{}, reply.store};
  // The table may have been created between the two reads. Its identity must not be paired with the
  // empty result, which did not come from it.
  empty.store.incarnation.table.clear();
  empty.store.incarnation.copy.clear();
  return empty;
}

Result<Written> SqlRegistry::cas(const Write& request, const Deadline& deadline) {
  const auto reply = TRY(call(write(request), false, deadline));
  if (const auto doubt = distrust(reply)) return explain(*doubt);
  if (reply.failed_for(Cause::no_table) && !request.expected) {
    return explain(
        {reply.failure->why, ErrorCode::namespace_missing, std::string(advice::missing_store)});
  }
  if (reply.table_gone) {
    return explain({"oncely_records was dropped during a write", ErrorCode::registry_unavailable,
                    "let the restore finish, if one is running"});
  }
  const std::string count = reply.failure ? "0" : reply.cell(1, 0);
  if (count == "0" || count == "1") return Written{count == "1", reply.store};
  return explain({"a write matched " + in_quotes(count) + " rows", ErrorCode::registry_corrupt,
                  "oncely_records needs its primary key (namespace, name)"});
}

Result<void> SqlRegistry::prepare(const Deadline& deadline) {
  // Look first, so that a role needs no right to create tables once the table exists.
  constexpr std::string_view look = "SELECT 1 FROM oncely_records LIMIT 0";
  const auto before = TRY(call(look, true, deadline));
  if (!before.failure) return {};
  const auto created = call(create_table(), true, deadline);
  if (created) return {};
  // IF NOT EXISTS can still fail when another init creates the table at the same moment.
  const auto after = call(look, true, deadline);
  return after && !after->failure ? Result<void>() : created.error();
}

std::vector<Finding> SqlRegistry::examine(const Deadline& deadline) {
  std::vector<Finding> findings = examine_settings(deadline);
  if (auto connections = examine_connections(deadline)) findings.push_back(std::move(*connections));
  if (auto refusal = refused_write(try_writing(deadline))) findings.push_back(std::move(*refusal));
  return findings;
}

Result<Neighbours> SqlRegistry::read_neighbours(std::string_view key, const Deadline& deadline) {
  const std::string query = fmt::format(
      "SELECT space, (SELECT value FROM oncely_records WHERE namespace = space AND name = {}) "
      "FROM ({} LIMIT {}) AS spaces WHERE space <> {} LIMIT {}",
      literal(key), list_namespaces(), most_neighbours + 1, literal(location().name),
      most_neighbours);
  const auto reply = TRY(call(query, true, deadline));
  Neighbours found;
  for (std::size_t row = 1; row < reply.rows.size() && !reply.failure; ++row) {
    if (!reply.cell(row, 1).empty()) found[reply.cell(row, 0)] = reply.cell(row, 1);
  }
  return found;
}

Result<void> SqlRegistry::try_writing(const Deadline& deadline) {
  // These statements match no row, but the server checks them as it would a real write.
  const auto reply =
      TRY(call("UPDATE oncely_records SET value = value WHERE 1 = 0; "
               "INSERT INTO oncely_records (namespace, name, value) "
               "SELECT namespace, name, value FROM oncely_records WHERE 1 = 0",
               true, deadline));
  const auto doubt = distrust(reply);
  return doubt ? explain(*doubt) : Result<void>();
}

std::string SqlRegistry::row_of(std::string_view key) const {
  return fmt::format("namespace = {} AND name = {}", literal(location().name), literal(key));
}

Result<SqlReply> SqlRegistry::call(std::string_view statement, bool repeatable,
                                   const Deadline& deadline) {
  if (connection_ && was_dropped(*connection_)) connection_.reset();
  std::vector<std::string> failures;
  std::optional<SqlFailure> verdict;
  bool found_replica = false;
  for (std::size_t left = servers_.size(); left > 0;) {
    const Deadline turn = deadline.share(left);
    const bool kept = connection_ != nullptr;
    SqlReply reply{{}, kept ? std::nullopt : connect(turn)};
    const bool sent = !reply.failure;
    if (sent) reply = run(statement, repeatable ? turn : deadline);
    if (sent && !reply.failed_for(Cause::other)) return reply;
    connection_.reset();
    const SqlFailure& failure = reply.failure.value();
    const bool unreachable = failure.code == ErrorCode::registry_unavailable;
    if (!unreachable && failure.code != ErrorCode::registry_read_only) {
      return explain(failure);
    }
    if (kept && repeatable && unreachable && !turn.passed()) continue;  // Reconnect and retry.
    // If one server is a replica and another is down, report the outage. The server that is down
    // may be the primary, and so is worth waiting for.
    if (!verdict || unreachable) verdict = failure;
    found_replica = found_replica || !unreachable;
    failures.push_back(current_server() + ": " + failure.why);
    current_ = (current_ + 1) % servers_.size();
    left = sent && !repeatable ? 0 : left - 1;
  }
  if (found_replica && verdict.value().code == ErrorCode::registry_unavailable) {
    verdict->advice = "no primary answers; in a failover, that ends with the promotion";
  }
  return Error(verdict.value().code, fmt::format("cannot use {} at {}; {}", product_,
                                                 join(failures, "; "), verdict->advice));
}

std::optional<SqlFailure> SqlRegistry::connect(const Deadline& deadline) {
  const Endpoint& server = servers_[current_];
  const auto given = given_address(current_);
  const auto addresses = given ? std::vector{*given} : resolve(server.host, deadline);
  std::optional<SqlFailure> failure = SqlFailure{unknown_host};
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    connection_ = new_connection();
    failure = connection_->open(server, addresses[i], deadline.share(addresses.size() - i));
    if (!failure) return run("", deadline).failure;  // This finds a replica before a write is sent.
    if (failure->code != ErrorCode::registry_unavailable) break;
  }
  return failure;
}

SqlReply SqlRegistry::run(std::string_view statement, const Deadline& deadline) {
  SqlReply reply = connection_->run(statement, deadline);
  if (reply.rows.empty()) {
    if (!reply.failed_for(Cause::other)) reply.failure = {"it gave no status row"};
  } else if (reply.cell(0, 0) != "0" &&
             (!reply.failure || reply.failure->code != ErrorCode::registry_read_only)) {
    reply.failure = {"it is a standby or a read-only replica, whose rows may be stale",
                     ErrorCode::registry_read_only, "name the primary in the URL"};
  }
  return reply;
}

Error SqlRegistry::explain(const SqlFailure& failure) const {
  return {failure.code, fmt::format("cannot use {} at {}: {}; {}", product_, current_server(),
                                    failure.why, failure.advice)};
}

std::string SqlRegistry::current_server() const {
  const Endpoint& server = servers_[current_];
  return server.host.empty() ? location().registry : printable(server.to_string());
}

}  // namespace oncely
