#include "server/registry_thread.hpp"

#include <algorithm>

#include "admin/fleet.hpp"
#include "diagnostics/reporting.hpp"
#include "os/host.hpp"
#include "server/limits.hpp"
#include "server/log.hpp"

namespace oncely::server {
namespace {

using namespace std::chrono_literals;

// An answer is reused for this long, so that callers cannot flood the registry.
constexpr auto answer_lifetime = 1s;

}  // namespace

RegistryThread::RegistryThread(const Config& config, std::string url)
    : config_(config),
      url_(std::move(url)),
      registry_(open_registry(url_, config.snowflake.namespace_name).value()),
      thread_(os::start_quiet_thread([this] { run(); })) {}

RegistryThread::~RegistryThread() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wanted_.notify_all();
  thread_.join();
}

std::optional<Result<Tickets*>> RegistryThread::counter(std::string_view name) {
  const std::lock_guard lock(mutex_);
  if (const auto found = open_.find(name); found != open_.end()) return &found->second;
  std::erase_if(opening_, [now = Clock::now()](const auto& entry) {
    return entry.second.result && now - entry.second.at > answer_lifetime;
  });
  if (const auto found = opening_.find(name); found != opening_.end()) return found->second.result;
  if (const auto valid = check_name("counter", name); !valid) return valid.error();
  if (opening_.size() >= limits::counters_opening) {
    return Error::fixed(ErrorCode::not_ready, "too many unknown counters were asked for just now");
  }
  opening_.emplace(name, Answer<Tickets*>());
  wanted_.notify_one();
  return std::nullopt;
}

std::optional<Result<std::string>> RegistryThread::fleet() {
  const std::lock_guard lock(mutex_);
  if (fleet_.result && Clock::now() - fleet_.at > answer_lifetime) {
    fleet_.result.reset();
    wanted_.notify_one();
  }
  return fleet_.result;
}

std::vector<TicketsStats> RegistryThread::counter_stats() const {
  const std::lock_guard lock(mutex_);
  std::vector<TicketsStats> stats;
  stats.reserve(open_.size());
  for (const auto& [name, tickets] : open_) stats.push_back(tickets.stats());
  return stats;
}

void RegistryThread::run() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    const auto next = std::find_if(opening_.begin(), opening_.end(),
                                   [](const auto& entry) { return !entry.second.result; });
    if (next == opening_.end() && fleet_.result) {
      wanted_.wait(lock);
      continue;
    }
    if (next != opening_.end()) open_counter(std::string(next->first), lock);
    if (fleet_.result) continue;
    lock.unlock();
    auto json = without_throwing(
        [this]() -> Result<std::string> { return to_json(read_fleet(*registry_, 2s).value()); });
    lock.lock();
    fleet_ = {std::move(json), Clock::now()};
  }
}

void RegistryThread::open_counter(const std::string& name, std::unique_lock<std::mutex>& lock) {
  Result<Tickets> tickets = Error::fixed(
      ErrorCode::invalid_argument, "this instance serves 64 counters already, which is its limit");
  if (open_.size() < limits::open_counters) {
    TicketsOptions options;
    options.namespace_name = config_.snowflake.namespace_name;
    options.registry_timeout = config_.snowflake.registry_timeout;
    options.on_event = [](const Event& event) { log_event(event); };
    options.cancelled = [this] { return stopping_.load(); };
    lock.unlock();
    tickets = Tickets::try_open(url_, name, options);
    lock.lock();
  }
  if (tickets) {
    open_.emplace(name, std::move(*tickets));
    opening_.erase(name);
  } else {
    opening_[name] = {tickets.error(), Clock::now()};
  }
}

}  // namespace oncely::server
