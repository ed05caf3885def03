#include "registry/redis_master.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_voters = 1024;

/// Returns the endpoint that a server has announced, unless that is no host and port.
std::optional<Endpoint> announced(const std::string& host, const std::string& port) {
  return parse_endpoint(
      fmt::format(fmt::runtime(mentions(host, ":") ? "[{}]:{}" : "{}:{}"), host, port), 0);
}

/// Returns the first failure that will not pass by itself, or else `summary` with every failure.
Error failure_of(const std::vector<Error>& failures, std::string summary) {
  for (const Error& failure : failures) {
    if (failure.code() != ErrorCode::registry_unavailable) return failure;
  }
  if (summary.empty()) return failures.front();
  for (std::size_t i = 0; i < std::min<std::size_t>(failures.size(), 16); ++i) {
    summary.append("\n  ").append(failures[i].message());
  }
  return {ErrorCode::registry_unavailable, summary};
}

Error unavailable(std::string why) { return {ErrorCode::registry_unavailable, std::move(why)}; }

Error two_masters(const Endpoint& one, const Endpoint& other) {
  return unavailable(
      fmt::format("both {} and {} are Redis masters, and would give the same IDs; stop the old "
                  "master or make it a replica, and name only one group of servers",
                  one.to_string(), other.to_string()));
}

}  // namespace

RedisMaster::RedisMaster(const RedisUrl& url, std::string key)
    : url_(url), key_(std::move(key)), kind_(url.master.empty() ? Kind::hosts : Kind::sentinel) {}

Result<RedisReply> RedisMaster::call_all(const std::vector<RedisCommand>& commands,
                                         const Deadline& deadline) {
  if (!master_ || !master_->is_open()) TRY(connect(deadline));
  return master_->call_all(commands, deadline);
}

Result<RedisReply> RedisMaster::call(RedisCommand command, const Deadline& deadline) {
  RedisReply replies = TRY(call_all({std::move(command)}, deadline));
  return std::move(replies.items.front());
}

Result<void> RedisMaster::connect(const Deadline& deadline) {
  master_.reset();
  std::unique_ptr<RedisConnection> found;
  Choice choice;
  if (kind_ == Kind::hosts) choice = TRY(look_at_hosts(deadline, found));
  if (kind_ != Kind::hosts) {  // The hosts may have turned out to be a Cluster.
    choice = TRY(poll(deadline));
    found = std::make_unique<RedisConnection>(url_, choice.server, url_.login, url_.database);
  }
  master_ = std::move(found);
  term_ = choice.term;
  return {};
}

Result<void> RedisMaster::confirm(const Deadline& deadline) {
  const std::string server = master_->server().to_string();
  if (kind_ != Kind::hosts || look_is_due()) {
    std::unique_ptr<RedisConnection> fresh;
    const Choice now = TRY(kind_ == Kind::hosts ? look_at_hosts(deadline, fresh) : poll(deadline));
    if (now.term != term_) {
      master_.reset();
      return unavailable(fmt::format(
          "Redis at {} took a write, but has been replaced as the master, so the write is not used",
          server));
    }
  }
  if (url_.replicas == 0) return {};
  const auto patience = std::max(deadline.left() / 2, 1ms);  // To WAIT, 0 means for ever.
  const RedisReply count = TRY(master_->call(
      {"WAIT", std::to_string(url_.replicas), std::to_string(patience.count())}, deadline));
  if (parse_number(count.text, url_.replicas, UINT32_MAX)) return {};
  return unavailable(
      fmt::format("{} replicas of Redis at {} acknowledged a write, and the URL has replicas={}; "
                  "restore its replicas, or lower that number",
                  printable(count.text), server, url_.replicas));
}

bool RedisMaster::look_is_due() const { return os::boot_now() - looked_at_ >= 1s; }

/// Connects to each host anew, so that a name which follows the master is looked up again.
Result<RedisMaster::Choice> RedisMaster::look_at_hosts(const Deadline& deadline,
                                                       std::unique_ptr<RedisConnection>& found) {
  const BootTime began = os::boot_now();  // A pause during the look must not make it seem recent.
  std::vector<Error> failures;
  Choice choice;
  std::size_t left = url_.endpoints.size();
  for (const Endpoint& host : url_.endpoints) {
    // With several hosts, one share of the time is kept for the call that needs the master.
    const Deadline share = url_.endpoints.size() == 1 ? deadline : deadline.share(1 + left--);
    auto connection = std::make_unique<RedisConnection>(url_, host, url_.login, url_.database);
    const auto info = connection->call({"INFO"}, share);
    if (!info) {
      failures.push_back(info.error());
    } else if (info->info("cluster_enabled") == "1") {
      kind_ = Kind::cluster;
      return Choice{};
    } else if (!info->info("sentinel_masters").empty()) {
      return bad_argument(
          fmt::format("{0} is a sentinel; write redis+sentinel://{0}/MASTER", host.to_string()));
    } else if (info->info("role") != "master") {
      failures.push_back(unavailable(
          fmt::format("Redis at {} is a replica; name its master too", host.to_string())));
    } else if (found && info->info("run_id") != choice.term) {
      return two_masters(choice.server, host);
    } else {
      choice = {host, info->info("run_id")};
      found = std::move(connection);
    }
  }
  if (!found) return failure_of(failures, failures.size() > 1 ? "found no Redis master" : "");
  looked_at_ = began;
  return choice;
}

/// Asks one voter after another, until a majority of all the voters agree.
Result<RedisMaster::Choice> RedisMaster::poll(const Deadline& deadline) {
  for (const Endpoint& host : url_.endpoints) add_voter(host);
  std::size_t voters = kind_ == Kind::sentinel ? url_.endpoints.size() : 1;
  std::map<std::string, std::map<std::string, const RedisConnection*>> votes;  // By term and voter.
  std::vector<Error> failures;
  // The list grows during the loop, as the voters name each other.
  for (auto voter = voters_.begin(); voter != voters_.end() && !deadline.passed(); ++voter) {
    const auto opinion = ask(*voter, deadline.share(3));
    if (!opinion) {
      failures.push_back(opinion.error());
      continue;
    }
    voters = std::max(voters, opinion->voters);
    auto& agreeing = votes[opinion->master.term];
    if (!opinion->voter.empty()) agreeing.emplace(opinion->voter, &*voter);
    if (agreeing.size() * 2 > voters) {
      // Forgetting the others closes their connections, and keeps a silent one from being asked
      // first. Those that still exist are added again, by the URL or by the voters that remain.
      voters_.remove_if([&](const RedisConnection& other) {
        return std::ranges::none_of(agreeing, [&](auto& vote) { return vote.second == &other; });
      });
      for (const Endpoint& other : opinion->others) add_voter(other);
      lone_voter_ = kind_ == Kind::cluster && voters == 1;
      if (lone_voter_) TRY(check_hosts_agree(opinion->master, deadline));
      return opinion->master;
    }
    for (const Endpoint& other : opinion->others) add_voter(other);
  }
  std::size_t most = 0;
  for (const auto& [term, agreeing] : votes) most = std::max(most, agreeing.size());
  // The next poll begins with another voter, in case silent ones have used up the time.
  voters_.splice(voters_.end(), voters_, voters_.begin());
  return failure_of(
      failures,
      fmt::format("a majority of {} {} must name the same Redis master, and {} did; "
                  "that may pass, as in a failover",
                  voters, kind_ == Kind::sentinel ? "sentinels" : "cluster masters", most));
}

/// In a Cluster of one shard, the master is its own majority. So the URL's hosts are asked too,
/// over new connections, as they are without a Cluster.
Result<void> RedisMaster::check_hosts_agree(const Choice& choice, const Deadline& deadline) {
  if (choice.term == term_ && !look_is_due()) return {};
  const BootTime began = os::boot_now();
  std::vector<Error> failures;
  std::size_t left = url_.endpoints.size();
  for (const Endpoint& host : url_.endpoints) {
    RedisConnection connection(url_, host, url_.login, 0);
    const auto opinion = ask_node(connection, deadline.share(1 + left--));
    if (!opinion) {
      failures.push_back(opinion.error());
    } else if (opinion->master.term != choice.term) {
      voters_.clear();
      return two_masters(choice.server, opinion->master.server);
    }
  }
  if (failures.size() == url_.endpoints.size()) return failure_of(failures, "");
  looked_at_ = began;
  return {};
}

Result<RedisMaster::Opinion> RedisMaster::ask(RedisConnection& voter, const Deadline& deadline) {
  static_cast<void>(voter.is_open());  // This drops a connection that the server has closed.
  if (kind_ == Kind::cluster) return ask_node(voter, deadline);
  auto opinion = ask_sentinel(voter, deadline);
  if (opinion || opinion.error().code() != ErrorCode::registry_denied) return opinion;
  if (url_.sentinel_login.password.empty() && mentions(opinion.error().message(), "NOAUTH")) {
    voter.set_login(url_.login);
    opinion = ask_sentinel(voter, deadline);
    if (opinion || opinion.error().code() != ErrorCode::registry_denied) return opinion;
  }
  const std::string_view why = opinion.error().message();
  if (why.starts_with("TLS")) return opinion;
  return Error(
      ErrorCode::registry_denied,
      fmt::format("{}; a sentinel's login goes in sentinel_user= and sentinel_password=, and "
                  "needs +sentinel. The server must be a sentinel of Redis 6.2 or later",
                  why.substr(0, why.rfind("; "))));
}

Result<RedisMaster::Opinion> RedisMaster::ask_sentinel(RedisConnection& sentinel,
                                                       const Deadline& deadline) const {
  const RedisReply replies =
      TRY(sentinel.call_all({{"SENTINEL", "MYID"},
                             {"SENTINEL", "MASTER", url_.master},
                             {"SENTINEL", "GET-MASTER-ADDR-BY-NAME", url_.master},
                             {"SENTINEL", "SENTINELS", url_.master}},
                            deadline));
  const auto master = announced(replies[2][0].text, replies[2][1].text);
  if (!master) return unavailable(sentinel.server().to_string() + " names no master");
  Opinion opinion{{*master, replies[1].value_of("config-epoch") + ' ' + master->to_string()},
                  replies[0].text};
  opinion.voters = replies[3].items.size() + 1;
  for (const RedisReply& other : replies[3].items) {
    const auto server = announced(other.value_of("ip"), other.value_of("port"));
    if (server) opinion.others.push_back(*server);
  }
  return opinion;
}

Result<RedisMaster::Opinion> RedisMaster::ask_node(RedisConnection& node,
                                                   const Deadline& deadline) const {
  const RedisReply replies = TRY(node.call_all(
      {{"CLUSTER", "MYID"}, {"CLUSTER", "KEYSLOT", key_}, {"CLUSTER", "SLOTS"}}, deadline));
  constexpr std::uint64_t last_slot = 16383;
  const auto slot_in = [](const RedisReply& reply) {
    return parse_number(reply.text, 0, last_slot).value_or(last_slot + 1);
  };
  const std::uint64_t slot = slot_in(replies[1]);
  Opinion opinion;
  std::set<std::string> masters;
  // Each range has its first slot, its last slot, and then its master's host, port and ID.
  for (const RedisReply& range : replies[2].items) {
    const RedisReply& master = range[2];
    const bool first_seen = masters.insert(master[2].text).second;
    const auto server =
        announced(master[0].text.empty() ? node.server().host : master[0].text, master[1].text);
    if (!server) continue;
    if (first_seen) opinion.others.push_back(*server);
    if (slot_in(range[0]) <= slot && slot <= slot_in(range[1])) {
      opinion.master = {*server, master[2].text};
    }
  }
  if (opinion.master.term.empty()) {
    return unavailable(fmt::format("the cluster node {} knows no master for slot {}",
                                   node.server().to_string(), slot));
  }
  opinion.voters = masters.size();
  if (masters.contains(replies[0].text)) opinion.voter = replies[0].text;
  return opinion;
}

void RedisMaster::add_voter(const Endpoint& server) {
  const auto same = [&server](const RedisConnection& voter) { return voter.server() == server; };
  if (voters_.size() == most_voters || std::ranges::any_of(voters_, same)) return;
  voters_.emplace_back(url_, server, kind_ == Kind::sentinel ? url_.sentinel_login : url_.login, 0);
}

}  // namespace oncely
