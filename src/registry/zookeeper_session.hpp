#pragma once

#include <oncely/time.hpp>

#include <cstdint>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include <oncely/registry.hpp>
#include "url/url.hpp"

struct _zhandle;

namespace oncely {

/// Holds a session with one ZooKeeper server, which answers requests in the order they were made.
class ZooKeeperSession {
 public:
  struct Answer {
    int code = 0;  ///< ZooKeeper's result code, such as ZOK.
    std::string value{};
    std::vector<std::string> children{};
    int version = 0;
    bool has_children = false;
    std::optional<WallTime> modified{};
    WallTime created{};
    std::int64_t creating_zxid = 0;
  };
  using Pending = std::future<Answer>;

  /// `server` has a numeric address. `login` is USER:PASSWORD for digest auth, or empty.
  ZooKeeperSession(const Endpoint& server, const std::string& login);
  ZooKeeperSession(const ZooKeeperSession&) = delete;
  ZooKeeperSession& operator=(const ZooKeeperSession&) = delete;
  ~ZooKeeperSession();

  /// Returns false once the session has lost its connection or expired.
  [[nodiscard]] bool connected() const;

  /// Makes the server catch up with the leader before it answers later requests.
  Pending sync(const std::string& path);
  Pending get(const std::string& path);
  Pending list(const std::string& path);
  /// A `version` of -1 matches any.
  Pending set(const std::string& path, const std::string& value, int version);
  /// If the session has a login, only that login may access the new node.
  Pending create(const std::string& path, const std::string& value);

  /// Gives ZOPERATIONTIMEOUT once the deadline has passed. The session is then of no more use.
  Answer await(Pending pending, const Deadline& deadline);

 private:
  template <typename Submit>
  Pending request(Submit submit);

  _zhandle* handle_ = nullptr;
  bool logged_in_;
  bool stalled_ = false;
};

}  // namespace oncely
