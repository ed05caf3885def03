#pragma once

// A master that has been replaced can go on acknowledging writes, if it has not heard of its
// successor. Those writes are lost, and no floor covers them, since they can come at any later
// time. So a write counts only if the server is still found to be the master afterwards.
//
// With Sentinel, a server is the master while a majority of the sentinels name it. Two majorities
// share a sentinel, and a sentinel never returns to an older epoch. So once any generator has used
// a new master, no write to the old one is confirmed.
//
// In a Cluster, a majority of the masters must name the server. That is weaker, because the old and
// the new master each vote for themselves. Leaving their votes out would stop a Cluster of three
// whenever another master is down. docs/redis.md states what remains.

#include <list>
#include <optional>
#include <string>

#include "os/clocks.hpp"
#include "registry/redis_connection.hpp"

namespace oncely {

/// Finds the master that a URL stands for, and keeps a connection to it.
class RedisMaster {
 public:
  /// It keeps a reference to `url`. In a Cluster, it finds the master whose slots include `key`.
  RedisMaster(const RedisUrl& url, std::string key);

  /// Sends the commands to the master, once. After a failure, the master is looked for again.
  Result<RedisReply> call_all(const std::vector<RedisCommand>& commands, const Deadline& deadline);
  Result<RedisReply> call(RedisCommand command, const Deadline& deadline);

  /// Fails unless the server that took the last write is still the master.
  Result<void> confirm(const Deadline& deadline);

  /// Returns whether a majority of sentinels or of masters confirm each write. A Cluster is known
  /// as one only after the first call.
  [[nodiscard]] bool has_voters() const { return kind_ != Kind::hosts && !lone_voter_; }

 private:
  enum class Kind { hosts, sentinel, cluster };

  /// Names a master. Its `term` is Sentinel's epoch, a Cluster's node ID, or else the `run_id`.
  struct Choice {
    Endpoint server;
    std::string term;
  };

  /// Holds what one sentinel or one node of a Cluster believes.
  struct Opinion {
    Choice master;
    std::string voter;  ///< Tells voters apart. It is empty for a Cluster's replica.
    std::vector<Endpoint> others{};
    std::size_t voters = 0;
  };

  Result<void> connect(const Deadline& deadline);
  [[nodiscard]] bool look_is_due() const;
  Result<Choice> look_at_hosts(const Deadline& deadline, std::unique_ptr<RedisConnection>& found);
  Result<Choice> poll(const Deadline& deadline);
  Result<void> check_hosts_agree(const Choice& choice, const Deadline& deadline);
  Result<Opinion> ask(RedisConnection& voter, const Deadline& deadline);
  Result<Opinion> ask_sentinel(RedisConnection& sentinel, const Deadline& deadline) const;
  Result<Opinion> ask_node(RedisConnection& node, const Deadline& deadline) const;
  void add_voter(const Endpoint& server);

  const RedisUrl& url_;
  std::string key_;
  Kind kind_;
  std::unique_ptr<RedisConnection> master_;
  std::string term_;
  BootTime looked_at_{};  // The start of the last look at the hosts that found one master.
  bool lone_voter_ = false;
  std::list<RedisConnection> voters_;  // Those of the last majority come first.
};

}  // namespace oncely
