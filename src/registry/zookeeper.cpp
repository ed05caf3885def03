// This back end keeps each record in a persistent ZooKeeper node, at PATH/NAMESPACE/KEY. No node is
// ephemeral, so a session is only a connection. After any trouble the session is dropped, and a new
// one is opened with the next member.

#include <fmt/core.h>

#include <algorithm>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "os/entropy.hpp"
#include "protocol/advice.hpp"
#include "registry/backends.hpp"
#include "registry/libzookeeper.hpp"
#include "registry/neighbours.hpp"
#include "registry/network.hpp"
#include "registry/zookeeper_session.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

using Session = ZooKeeperSession;
using Answer = Session::Answer;
constexpr auto npos = std::string::npos;

/// `folder` is the namespace's ZooKeeper node, which was read after the write that told `clock`. If
/// the folder was replaced in between, its time of creation is the later reading, and is used.
StoreState state_of(const Answer& folder, std::optional<WallTime> clock) {
  if (folder.code != ZOK) return {clock};
  if (clock) clock = std::max(*clock, folder.created);
  const auto created = std::chrono::floor<std::chrono::milliseconds>(folder.created);
  return {
      clock,
      {.table = fmt::format("{:x}/{}", folder.creating_zxid, created.time_since_epoch().count())}};
}

class ZooKeeper final : public Registry {
 public:
  ZooKeeper(Url url, NamespaceLocation location)
      : Registry(std::move(location)),
        url_(std::move(url)),
        folder_((url_.path.empty() ? "/oncely" : url_.path) + '/' + this->location().name),
        current_(os::random_number() % url_.endpoints.size()) {}  // This spreads a fleet's load.

  Result<Snapshot> read(const Read& request, const Deadline& deadline) override {
    Snapshot snapshot;
    TRY(call(deadline, [&](Session& session, const Deadline& turn) {
      snapshot = {};
      return read_into(snapshot, request, session, turn);
    }));
    return snapshot;
  }

  Result<Written> cas(const Write& request, const Deadline& deadline) override {
    const std::string path = folder_ + '/' + request.key;
    for (;;) {
      // This read also finds a member that answers. The write then goes out once, and only there.
      Answer seen;
      TRY(call(deadline, [&](Session& session, const Deadline& turn) {
        seen = session.await(session.get(path), turn);
        return seen.code == ZNONODE ? ZOK : seen.code;
      }));
      if (request.expected != (seen.code == ZOK ? std::optional(seen.value) : std::nullopt)) {
        return Written{};
      }
      auto writing = request.expected ? session_->set(path, request.desired, seen.version)
                                      : session_->create(path, request.desired);
      auto looking = session_->get(folder_);
      const Answer written = session_->await(std::move(writing), deadline);
      if (written.code == ZOK) {
        const Answer folder = session_->await(std::move(looking), deadline);
        if (folder.code != ZOK && folder.code != ZNOAUTH) {
          return unreachable({move_on(describe(folder.code))});
        }
        return Written{true, state_of(folder, written.modified)};
      }
      // Another write came between. It may have left the expected value, so compare again.
      const bool vanished = written.code == ZNONODE && request.expected;
      if (written.code == ZBADVERSION || written.code == ZNODEEXISTS || vanished) continue;
      TRY(check_not_refused(written.code));
      return unreachable({move_on(describe(written.code))});
    }
  }

  Result<void> prepare(const Deadline& deadline) override {
    return call(deadline, [this](Session& session, const Deadline& turn) {
      return create_path(folder_, session, turn);
    });
  }

  std::vector<Finding> examine(const Deadline& deadline) override {
    Answer config;
    const auto answered = call(deadline, [&config](Session& session, const Deadline& turn) {
      config = session.await(session.get("/zookeeper/config"), turn);
      return config.code == ZNONODE || config.code == ZNOAUTH ? ZOK : config.code;
    });
    if (!answered) return {};
    std::vector<Finding> findings;
    if (config.code == ZOK) {
      const auto lines = split(config.value, '\n');
      const auto voters = std::count_if(lines.begin(), lines.end(), [](std::string_view line) {
        return line.starts_with("server.") && line.find(":observer") == npos;
      });
      findings.push_back(durability(
          "ensemble",
          voters == 0 ? "this ZooKeeper is standalone"
                      : fmt::format("this ensemble has {} voting members", voters),
          voters < 3, "losing one server stops the fleet, and its disk the marks; run 3 or 5"));
    }
    findings.push_back(examine_syncing(deadline));
    if (auto refusal = examine_writes(deadline)) findings.push_back(std::move(*refusal));
    return findings;
  }

  Result<Neighbours> read_neighbours(std::string_view key, const Deadline& deadline) override {
    const std::string parent = folder_.substr(0, folder_.rfind('/'));
    Neighbours found;
    TRY(call(deadline, [&](Session& session, const Deadline& turn) -> int {
      Answer listed = session.await(session.list(parent), turn);
      if (listed.code != ZOK && listed.code != ZNONODE) return listed.code;
      std::vector<std::string>& names = listed.children;
      std::erase(names, location().name);
      std::ranges::sort(names);
      names.resize(std::min(names.size(), most_neighbours));
      const auto rows = get_each(parent, names, '/' + std::string(key), session, turn);
      for (std::size_t i = 0; i < rows.size(); ++i) {
        if (!is_answer(rows[i].code)) return rows[i].code;
        if (rows[i].code == ZOK && !rows[i].has_children) found[names[i]] = rows[i].value;
      }
      return ZOK;
    }));
    return found;
  }

 private:
  /// Whether the server answered a read, if only to say that the node is missing or private.
  static bool is_answer(int code) { return code == ZOK || code == ZNONODE || code == ZNOAUTH; }

  /// Reads the node `folder/NAME` plus `suffix` for each name. It stops after a read that got no
  /// answer, which is then the last in the result.
  static std::vector<Answer> get_each(const std::string& folder,
                                      const std::vector<std::string>& names,
                                      std::string_view suffix, Session& session,
                                      const Deadline& deadline) {
    constexpr std::size_t most_in_flight = 256;
    std::vector<Answer> answers;
    for (std::size_t first = 0; first < names.size(); first += most_in_flight) {
      std::vector<Session::Pending> batch;
      for (std::size_t i = first; i < std::min(first + most_in_flight, names.size()); ++i) {
        batch.push_back(session.get(fmt::format("{}/{}{}", folder, names[i], suffix)));
      }
      for (Session::Pending& pending : batch) {
        answers.push_back(session.await(std::move(pending), deadline));
        if (!is_answer(answers.back().code)) return answers;
      }
    }
    return answers;
  }

  int read_into(Snapshot& snapshot, const Read& request, Session& session,
                const Deadline& deadline) const {
    if (request.want_clock) {
      // Only a write tells the time, so write to the namespace's folder, which holds no record.
      const Answer probe = session.await(session.set(folder_, "", -1), deadline);
      if (!is_answer(probe.code)) return probe.code;
      snapshot.store.clock = probe.modified;
    }
    std::vector<std::string> keys = request.keys;
    if (keys.empty()) {
      Answer listed = session.await(session.list(folder_), deadline);
      if (listed.code != ZOK && listed.code != ZNONODE) return listed.code;
      keys = std::move(listed.children);
      if (const std::string& prefix = request.skip_prefix; !prefix.empty()) {
        std::erase_if(keys, [&prefix](const std::string& key) { return key.starts_with(prefix); });
      }
    }
    const std::vector<Answer> rows = get_each(folder_, keys, "", session, deadline);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const Answer& row = rows[i];
      if (row.code != ZOK && row.code != ZNONODE) return row.code;
      // A node with children is another namespace, under a path that extends ours.
      if (row.code == ZOK && !row.has_children) snapshot.rows[keys[i]] = row.value;
    }
    const Answer folder = session.await(session.get(folder_), deadline);
    if (!is_answer(folder.code)) return folder.code;
    snapshot.store = state_of(folder, snapshot.store.clock);
    return ZOK;
  }

  /// Creates a path and its missing ancestors. It looks before it creates, and starts from the end,
  /// so that it needs no rights on the ancestors further up.
  static int create_path(const std::string& path, Session& session, const Deadline& deadline) {
    const int found = session.await(session.get(path), deadline).code;
    if (found != ZNONODE) return found;
    if (const std::size_t slash = path.rfind('/'); slash > 0) {
      const int parent = create_path(path.substr(0, slash), session, deadline);
      if (parent != ZOK && parent != ZNOAUTH) return parent;
    }
    const int created = session.await(session.create(path, ""), deadline).code;
    return created == ZNODEEXISTS ? ZOK : created;
  }

  /// This trial writes nothing: ZooKeeper checks the ACL first, and no node has the version -2.
  std::optional<Finding> examine_writes(const Deadline& deadline) {
    constexpr int impossible_version = -2;
    const std::string path = folder_ + '/' + std::string(Namespace::key);
    return refused_write(call(deadline, [&path](Session& session, const Deadline& turn) {
      const int code = session.await(session.set(path, "", impossible_version), turn).code;
      return code == ZBADVERSION || code == ZNONODE ? ZOK : code;
    }));
  }

  /// No command shows forceSync. But opening a session writes to the log, so a server that has
  /// counted no fsync must have forceSync off.
  [[nodiscard]] Finding examine_syncing(const Deadline& deadline) const {
    const std::string metrics = send_and_receive(address_, "mntr", deadline.share(2));
    constexpr std::string_view name = "zk_cnt_fsynctime\t";
    const std::size_t at = metrics.find(name);
    if (at == npos) {
      return {Severity::info, "fsync",
              "whether forceSync is on cannot be told, unless 4lw.commands.whitelist has mntr"};
    }
    const bool never = metrics.compare(at + name.size(), 2, "0\n") == 0;
    return durability("fsync",
                      fmt::format("{} {} its log", member(), never ? "never syncs" : "syncs"),
                      never, "a power cut would lose acknowledged writes; remove forceSync=no");
  }

  /// Runs `work`, which must be safe to repeat, on a member that has caught up with the leader. It
  /// tries the members in turn, beginning with the last one that worked.
  template <typename Work>
  Result<void> call(const Deadline& deadline, Work work) {
    if (session_ && !session_->connected()) session_.reset();
    std::vector<std::string> failures;
    for (std::size_t left = url_.endpoints.size(); left > 0;) {
      const Deadline turn = deadline.share(left);
      const bool kept = session_.has_value();
      const std::optional<int> reached = kept ? catch_up(turn) : connect(turn);
      const int code = reached == ZOK ? work(*session_, turn) : reached.value_or(ZSYSTEMERROR);
      if (code == ZOK) return {};
      TRY(check_not_refused(code));
      session_.reset();
      if (kept && !turn.passed()) continue;  // The old session may merely have expired.
      failures.push_back(move_on(reached ? describe(code) : unknown_host));
      --left;
    }
    return unreachable(failures);
  }

  int catch_up(const Deadline& deadline) {
    return session_->await(session_->sync(folder_), deadline).code;
  }

  /// Returns ZooKeeper's result code, or nothing if the host has no address.
  std::optional<int> connect(const Deadline& deadline) {
    const Endpoint& server = url_.endpoints[current_];
    const std::vector<std::string> addresses = resolve(server.host, deadline);
    std::optional<int> code;
    for (std::size_t i = 0; i < addresses.size() && code != ZOK; ++i) {
      address_ = {addresses[i], server.port};
      session_.emplace(address_, url_.user.empty() ? "" : url_.user + ':' + url_.password);
      code = catch_up(deadline.share(addresses.size() - i));
    }
    return code;
  }

  /// Moves on to the next member, and returns a line that says why the last one failed.
  std::string move_on(std::string_view why) {
    std::string line = fmt::format("{}: {}", member(), why);
    session_.reset();
    current_ = (current_ + 1) % url_.endpoints.size();
    return line;
  }

  [[nodiscard]] std::string member() const { return url_.endpoints[current_].to_string(); }

  static const char* describe(int code) {
    if (code == ZCONNECTIONLOSS) return "the connection was refused or lost";
    return code == ZOPERATIONTIMEOUT ? no_answer : zerror(code);
  }

  static Error unreachable(const std::vector<std::string>& failures) {
    return {ErrorCode::registry_unavailable,
            fmt::format("cannot reach ZooKeeper at {}; check that it runs and has a quorum, the "
                        "URL's host and port, and maxClientCnxns",
                        join(failures, "; "))};
  }

  /// Fails for a refusal that every member would repeat, so that no other member is tried.
  Result<void> check_not_refused(int code) const {
    const auto refusal = [this](ErrorCode kind, std::string_view what, std::string_view advice) {
      return Error(kind, fmt::format("ZooKeeper at {} {} {}; {}", member(), what,
                                     printable(folder_), advice));
    };
    // The C client has no names for these two codes.
    constexpr int auth_required = -124;
    constexpr int quota_exceeded = -125;
    switch (code) {
      case ZNOAUTH:
      case ZAUTHFAILED:
      case ZINVALIDACL:
      case auth_required:
        return refusal(ErrorCode::registry_denied, "refused access to",
                       "give the USER:PASSWORD@ in the URL with which it was initialised, or for "
                       "an init one that may create it");
      case quota_exceeded:
        return refusal(ErrorCode::registry_full, "has no quota left for", "raise it with setquota");
      case ZNONODE:
        return refusal(ErrorCode::namespace_missing, "has no node", advice::missing_store);
      case ZBADARGUMENTS:
      case ZNOCHILDRENFOREPHEMERALS:
        return refusal(ErrorCode::invalid_argument, "cannot hold records under",
                       "choose another path");
      default: return {};
    }
  }

  Url url_;
  std::string folder_;
  std::size_t current_;
  Endpoint address_;  // The numeric address of the session's server.
  std::optional<Session> session_;
};

}  // namespace

Opened open_zookeeper(std::string_view url, NamespaceLocation location) {
  auto parsed = TRY(Url::parse(url, 2181, {}));
  const std::string path = parsed.path + '/';
  if (path.find("//") != npos || path.find("/./") != npos || path.find("/../") != npos ||
      path.starts_with("/zookeeper/") || printable(path, path.size()) != path) {
    return bad_argument(
        fmt::format("{} is no ZooKeeper path: it may have no empty, . or .. part, no "
                    "control character, and not start with /zookeeper",
                    in_quotes(parsed.path)));
  }
  TRY(load_libzookeeper());
  return {std::make_unique<ZooKeeper>(std::move(parsed), std::move(location))};
}

}  // namespace oncely
