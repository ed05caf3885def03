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

/// A session with one ZooKeeper server. Requests are answered in the order in which they were made.
class ZooKeeperSession {
 public:
  struct Answer {
    int code = 0;  ///< ZOK and its like.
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

  /// False once the session has lost its connection or expired.
  [[nodiscard]] bool connected() const;

  /// Makes the server catch up with the leader before it answers later requests.
  Pending sync(const std::string& path);
  Pending get(const std::string& path);
  Pending list(const std::string& path);
  /// A `version` of -1 matches any.
  Pending set(const std::string& path, const std::string& value, int version);
  /// With a login, nobody else may touch the new node.
  Pending create(const std::string& path, const std::string& value);

  /// ZOPERATIONTIMEOUT once the deadline has passed, after which the session is of no more use.
  Answer await(Pending pending, const Deadline& deadline);

 private:
  template <typename Submit>
  Pending request(Submit submit);

  _zhandle* handle_ = nullptr;
  bool logged_in_;
  bool stalled_ = false;
};

}  // namespace oncely
