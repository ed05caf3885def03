#include "server/grant_threads.hpp"

#include "diagnostics/reporting.hpp"
#include "os/host.hpp"
#include "server/limits.hpp"

namespace oncely::server {

GrantThreads::GrantThreads(const Config& config, bool exposed, EventHandler on_event)
    : granting_(config, exposed, std::move(on_event)) {
  try {
    threads_.reserve(config.grant_connections);
    for (std::size_t i = 0; i < config.grant_connections; ++i) {
      Granting::Line& line = lines_.emplace_back(granting_.open_line());
      threads_.push_back(os::start_quiet_thread([this, &line] { run(line); }));
    }
  } catch (...) {
    stop();
    throw;
  }
}

GrantThreads::~GrantThreads() { stop(); }

void GrantThreads::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  work_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

std::shared_ptr<GrantThreads::Job> GrantThreads::submit(ClientRequest request) {
  auto& queue = granting_.needs_search(request) ? searches_ : others_;
  auto job = std::make_shared<Job>(std::move(request));
  const std::lock_guard lock(mutex_);
  if (queue.size() >= limits::grants_waiting) return nullptr;
  queue.push_back(job);
  work_.notify_one();
  return job;
}

void GrantThreads::run(Granting::Line& line) {
  const auto may_search = [this] { return !searching_ && !searches_.empty(); };
  std::unique_lock lock(mutex_);
  for (;;) {
    work_.wait(lock, [&] { return stopping_ || may_search() || !others_.empty(); });
    if (stopping_) return;
    const bool search = may_search();
    searching_ = searching_ || search;
    auto& queue = search ? searches_ : others_;
    const std::shared_ptr<Job> job = std::move(queue.front());
    queue.pop_front();
    lock.unlock();
    job->leave_queue(Job::State::running);
    const bool done = job->state_ == Job::State::withdrawn || answer(*job, line, search);
    lock.lock();
    if (search) searching_ = false;
    // A client that has lost its node goes first, because its grant is running out.
    if (!done) searches_.push_front(job);
  }
}

/// Returns false if the job has yet to search for a node, and so waits in a queue again.
bool GrantThreads::answer(Job& job, Granting::Line& line, bool may_search) {
  const auto give_up = [this] { return stopping_.load(); };
  const auto outcome = without_throwing([&]() -> Result<std::optional<ServiceReply>> {
    return granting_.answer(job.request_, line, may_search, give_up);
  });
  const std::optional<ServiceReply> reply = outcome ? *outcome : refusal_for(outcome.error());
  if (!reply) return false;
  job.reply_ = *reply;
  job.state_ = Job::State::answered;
  granting_.record_predecessors(line, give_up);
  return true;
}

}  // namespace oncely::server
