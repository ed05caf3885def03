#include "server/tracing_thread.hpp"

#include <algorithm>

#include "diagnostics/reporting.hpp"
#include "os/clocks.hpp"
#include "os/host.hpp"
#include "server/limits.hpp"

namespace oncely::server {
namespace {

using namespace std::chrono_literals;

constexpr auto answer_lifetime = 1s;
/// For this long after a failed read, callers are told of the failure and do not wait for the next.
constexpr auto failure_lifetime = 3s;

}  // namespace

TracingThread::TracingThread(std::unique_ptr<Registry> registry)
    : registry_(std::move(registry)), thread_(os::start_quiet_thread([this] { run(); })) {}

TracingThread::~TracingThread() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

std::optional<Trace> TracingThread::trace(const Origin& origin, Clock::time_point asked) {
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (const auto found = answers_.find(origin.node); found != answers_.end()) {
    const auto& [history, began, ended] = found->second;
    const bool recent = now - ended <= answer_lifetime;
    if (began >= asked || (recent && history->settles(origin, os::wall_now()))) {
      return history->trace(origin);
    }
  }
  if (std::ranges::find(wanted_, origin.node) == wanted_.end()) {
    if (wanted_.size() >= limits::nodes_awaiting_trace) {
      return Trace{{}, "too many nodes are being looked up just now; ask again"};
    }
    wanted_.push_back(origin.node);
    changed_.notify_one();
  }
  if (failure_ && now - failed_at_ <= failure_lifetime) return Trace::failed(*failure_);
  if (now - asked >= limits::trace) return Trace{{}, "the registry did not answer in time"};
  return std::nullopt;
}

void TracingThread::run() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    if (wanted_.empty()) {
      changed_.wait(lock);
      continue;
    }
    const Clock::time_point next = Clock::now() + limits::between_traces;
    read_wanted(lock);
    changed_.wait_until(lock, next, [this] { return stopping_.load(); });
  }
}

void TracingThread::read_wanted(std::unique_lock<std::mutex>& lock) {
  std::vector<std::uint32_t> nodes = wanted_;
  nodes.resize(std::min(nodes.size(), most_nodes_traced));
  const Clock::time_point began = Clock::now();
  lock.unlock();
  const auto history = without_throwing([&]() -> Result<std::shared_ptr<const History>> {
    const Deadline deadline(limits::trace, [this] { return stopping_.load(); });
    return std::make_shared<const History>(read_history(*registry_, nodes, deadline).value());
  });
  lock.lock();
  const Clock::time_point ended = Clock::now();
  wanted_.erase(wanted_.begin(), wanted_.begin() + std::ssize(nodes));
  std::erase_if(answers_, [ended](const auto& entry) {
    return ended - entry.second.ended > answer_lifetime;
  });
  if (!history) {
    failure_ = history.error();
    failed_at_ = ended;
    return;
  }
  failure_.reset();
  for (const std::uint32_t node : nodes) answers_[node] = {*history, began, ended};
}

}  // namespace oncely::server
