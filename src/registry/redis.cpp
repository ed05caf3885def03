// This back end keeps a namespace in one hash of Redis or Valkey. Eviction, expiry and deletion act
// on whole keys, so none of them can take one record and leave a namespace that looks sound.

#include <fmt/core.h>

#include <algorithm>

#include "diagnostics/try.hpp"
#include "registry/backends.hpp"
#include "registry/libcurl.hpp"
#include "registry/libhiredis.hpp"
#include "registry/neighbours.hpp"
#include "registry/redis_master.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

// A script runs alone, so the INFO and the TIME that it returns belong to its read or its write.
// The first argument chooses what it does, and the second is a key or the prefix to skip. A write
// is then given its value, and the expected value unless there must be no record.
constexpr const char* script = R"(
local info = redis.call('INFO', 'server') .. redis.call('INFO', 'replication') ..
  (redis.call('INFO', 'stats'):match('\ntotal_net_repl_input_bytes:%d+') or '')
if not info:find('\nrole:master', 1, true) then
  return redis.error_reply('READONLY it is a replica')
end
local rows = {}
local function add(key)
  local value = redis.call('HGET', KEYS[1], key)
  if value then rows[#rows + 1] = {key, value} end
end
if ARGV[1] == 'some' then
  for i = 2, #ARGV do add(ARGV[i]) end
elseif ARGV[1] == 'all' then
  for _, key in ipairs(redis.call('HKEYS', KEYS[1])) do
    if ARGV[2] == '' or key:sub(1, #ARGV[2]) ~= ARGV[2] then add(key) end
  end
elseif redis.call('HGET', KEYS[1], ARGV[2]) == (ARGV[4] or false) then
  redis.call('HSET', KEYS[1], ARGV[2], ARGV[3])
  rows = 'applied'
end
return {info, redis.call('TIME'), rows}
)";

/// Returns the server's limit on memory, or 0 if it has none.
double memory_limit(const RedisReply& info) {
  return static_cast<double>(parse_number(info.info("maxmemory"), 0, UINT64_MAX).value_or(0));
}

Finding judge_eviction(const RedisReply& info) {
  const std::string policy = info.info("maxmemory_policy");
  if (!policy.starts_with("allkeys") || memory_limit(info) == 0) {
    return {Severity::info, "eviction", "this Redis cannot evict the namespace"};
  }
  return {
      Severity::error, "eviction",
      fmt::format("maxmemory-policy is {}, so this Redis can evict the whole namespace", policy),
      "set maxmemory-policy to noeviction or a volatile one, or use another server"};
}

std::optional<Usage> usage_in(const RedisReply& info) {
  // Under any other policy, a cache is meant to be full.
  const double limit = memory_limit(info);
  if (limit == 0 || info.info("maxmemory_policy") != "noeviction") return std::nullopt;
  const auto used = parse_number(info.info("used_memory"), 0, UINT64_MAX).value_or(0);
  const double share = std::min(static_cast<double>(used) / limit, 1.0);
  return Usage{share,
               durability("space", fmt::format("this Redis uses {:.0f}% of maxmemory", share * 100),
                          share >= 0.8, "at the limit all renewals fail; raise maxmemory")};
}

class Redis final : public Registry {
 public:
  Redis(RedisUrl url, NamespaceLocation location)
      : Registry(std::move(location)),
        url_(std::move(url)),
        index_(url_.key_prefix + "{oncely}"),
        master_(url_, index_) {}

  Result<Snapshot> read(const Read& request, const Deadline& deadline) override {
    const RedisReply reply = TRY(request.keys.empty() ? run("all", {request.skip_prefix}, deadline)
                                                      : run("some", request.keys, deadline));
    Snapshot snapshot{{}, TRY(state_in(reply))};
    for (const RedisReply& row : reply[2].items) snapshot.rows[row[0].text] = row[1].text;
    return snapshot;
  }

  Result<Written> cas(const Write& request, const Deadline& deadline) override {
    std::vector<std::string> arguments{request.key, request.desired};
    if (request.expected) arguments.push_back(*request.expected);
    const RedisReply reply = TRY(run("write", arguments, deadline));
    const Written written{reply[2].text == "applied", TRY(state_in(reply))};
    if (written.applied) TRY(master_.confirm(deadline));
    return written;
  }

  /// An evicted namespace stops its fleet. It is refused even so, because a deploy script's `init`
  /// would then create it again without a floor.
  Result<void> prepare(const Deadline& deadline) override {
    const Finding eviction = judge_eviction(TRY(master_.call({"INFO", "memory"}, deadline)));
    if (eviction.severity == Severity::error) {
      return Error(ErrorCode::registry_denied, eviction.message + "; " + eviction.advice);
    }
    TRY(master_.call({"SADD", index_, location().name}, deadline));
    return {};
  }

  std::optional<Usage> usage(const Deadline& deadline) override {
    const auto info = master_.call({"INFO", "memory"}, deadline);
    return info ? usage_in(*info) : std::nullopt;
  }

  std::vector<Finding> examine(const Deadline& deadline) override {
    const auto info = master_.call({"INFO"}, deadline);
    if (!info) return {};
    const bool logged = info->info("aof_enabled") == "1";
    std::vector<Finding> findings{
        judge_eviction(*info),
        durability("persistence",
                   logged ? "appendonly is on"
                          : "appendonly is off, so a crash can lose the whole namespace, or an "
                            "operator's change of it",
                   !logged, "set appendonly yes, or run BGSAVE after init and after each change"),
        judge_confirmation(*info)};
    if (auto space = usage_in(*info)) findings.push_back(std::move(space->finding));
    // The trial writes the namespace's record as it is.
    const std::string key(Namespace::key);
    const auto snapshot = read({{key}}, deadline);
    if (const auto record = snapshot ? snapshot->find(key) : std::nullopt) {
      if (auto refusal = refused_write(cas({key, record, *record}, deadline))) {
        findings.push_back(std::move(*refusal));
      }
    }
    return findings;
  }

  Result<Neighbours> read_neighbours(std::string_view key, const Deadline& deadline) override {
    std::vector<std::string> names;
    for (RedisReply& name : TRY(master_.call({"SMEMBERS", index_}, deadline)).items) {
      if (name.text != location().name) names.push_back(std::move(name.text));
    }
    std::ranges::sort(names);
    names.resize(std::min(names.size(), most_neighbours));
    std::vector<RedisCommand> commands(names.size());
    std::ranges::transform(names, commands.begin(), [&](const std::string& name) {
      return RedisCommand{"HGET", hash_of(name), std::string(key)};
    });
    const RedisReply records = TRY(master_.call_all(commands, deadline));
    Neighbours found;
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (!records[i].text.empty()) found[names[i]] = records[i].text;
    }
    return found;
  }

 private:
  [[nodiscard]] std::string hash_of(const std::string& name) const { return index_ + ':' + name; }

  Result<RedisReply> run(const char* action, const std::vector<std::string>& arguments,
                         const Deadline& deadline) {
    RedisCommand command{"EVAL", script, "1", hash_of(location().name), action};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return master_.call(std::move(command), deadline);
  }

  /// `run_id` changes at a restart and at a promotion. A demoted master that is promoted again has
  /// a new `master_replid2` until its backlog expires, and has received more bytes as a replica.
  /// `master_replid` is left out, because it also changes when a first replica attaches. No part is
  /// the `primary`, because no promotion in Redis is sure to be lossless.
  [[nodiscard]] Result<StoreState> state_in(const RedisReply& reply) const {
    const std::string run_id = reply[0].info("run_id");
    const std::string former_id = reply[0].info("master_replid2");
    const auto seconds = parse_number(reply[1][0].text, 0, UINT32_MAX * std::uint64_t{16});
    const auto micros = parse_number(reply[1][1].text, 0, 999'999);
    if (run_id.empty() || former_id.empty() || !seconds || !micros) {
      return Error(ErrorCode::registry_denied,
                   location().registry +
                       " does not tell its run_id, master_replid2 and TIME, so lost writes would "
                       "go unseen; use Redis or Valkey itself, with no proxy that hides them");
    }
    return StoreState{
        .clock = WallTime(std::chrono::milliseconds(*seconds * 1000 + *micros / 1000)),
        .incarnation = {.table = run_id,
                        .copy = former_id + '/' + reply[0].info("total_net_repl_input_bytes")},
        .server = run_id + '/' + reply[0].info("master_replid")};
  }

  [[nodiscard]] Finding judge_confirmation(const RedisReply& info) const {
    const auto sound = [](std::string why) {
      return Finding{Severity::info, "master", std::move(why)};
    };
    if (master_.has_voters()) {
      return sound(fmt::format("a majority of the {} confirm the master after each write",
                               url_.master.empty() ? "cluster's masters" : "sentinels"));
    }
    if (url_.replicas > 0)
      return sound(fmt::format("each write waits for replicas={}", url_.replicas));
    if (info.info("connected_slaves") == "0") return sound("this Redis has no replica");
    return {Severity::warning, "master",
            "no write waits for a replica, so IDs can repeat if a generator still reaches an old "
            "master after a failover",
            "make sure that a failover stops the old master, or use Sentinel, or add replicas=N to "
            "the URL"};
  }

  const RedisUrl url_;
  // This set names the namespaces. The braces keep it and all their hashes in one Cluster slot.
  const std::string index_;
  RedisMaster master_;
};

}  // namespace

Opened open_redis(std::string_view url, NamespaceLocation location) {
  TRY(load_libcurl());
  TRY(load_libhiredis());
  return {std::make_unique<Redis>(TRY(RedisUrl::parse(url)), std::move(location))};
}

}  // namespace oncely
