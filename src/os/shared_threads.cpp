#include "os/shared_threads.hpp"

#include <algorithm>
#include <exception>
#include <tuple>
#include <utility>

#include "os/clocks.hpp"
#include "os/host.hpp"

namespace oncely::os {

SharedThreads::~SharedThreads() {
  Lock lock(mutex_);
  changed_.wait(lock, [this] { return threads_.empty(); });
  lock.unlock();
  if (last_ended_.joinable()) last_ended_.join();
}

void SharedThreads::add(Job& job) {
  const Lock lock(mutex_);
  job.next_ = {boot_now()};
  jobs_.push_back(&job);
  try {
    keep_a_thread_free();
  } catch (...) {
    jobs_.pop_back();
    throw;
  }
  changed_.notify_all();
}

void SharedThreads::wake(Job& job) noexcept {
  const Lock lock(mutex_);
  job.next_.due = std::min(job.next_.due, boot_now());
  if (!job.running_since_) changed_.notify_all();
}

/// Starts a thread if all are busy and some job is not running. If the system refuses it, the
/// threads that exist do the work, so this throws only if there is none.
void SharedThreads::keep_a_thread_free() {
  if (threads_.size() > busy_ || threads_.size() >= std::min(jobs_.size(), most_threads)) return;
  try {
    Threads one(1);
    one.front() = start_quiet_thread([this, self = one.begin()] { work(self); });
    threads_.splice(threads_.end(), one);
  } catch (const std::exception&) {
    if (threads_.empty()) throw;
  }
}

/// Returns the job that should run next, or null if all are running.
SharedThreads::Job* SharedThreads::first_in_line(BootTime now) const {
  const auto rank = [now](const Job* job) {
    const Turn& turn = job->next_;
    return std::tuple(job->running_since_.has_value(), !(turn.urgent && turn.due <= now), turn.due);
  };
  const auto first = std::ranges::min_element(jobs_, {}, rank);
  return first == jobs_.end() || (*first)->running_since_ ? nullptr : *first;
}

/// Returns when another turn may begin, if none ends before then.
BootTime SharedThreads::room_at(BootTime now) const {
  std::size_t counted = 0;
  BootTime first_to_hang = BootTime::max();
  for (const Job* job : jobs_) {
    if (!job->running_since_ || *job->running_since_ + hung_after <= now) continue;
    ++counted;
    first_to_hang = std::min(first_to_hang, *job->running_since_ + hung_after);
  }
  return counted < at_once_ ? now : first_to_hang;
}

void SharedThreads::work(Threads::iterator self) noexcept {
  Lock lock(mutex_);
  for (;;) {
    const BootTime now = boot_now();
    Job* job = first_in_line(now);
    const BootTime start =
        job != nullptr ? std::max(job->next_.due, room_at(now)) : BootTime::max();
    if (job != nullptr && start <= now) {
      run(*job, lock);
    } else if (threads_.size() - busy_ > std::min<std::size_t>(jobs_.size() - busy_, 2)) {
      break;
    } else if (start == BootTime::max()) {
      changed_.wait(lock);
    } else {
      changed_.wait_for(lock, start - now);
    }
  }
  std::thread before = std::exchange(last_ended_, std::move(*self));
  threads_.erase(self);
  changed_.notify_all();
  lock.unlock();
  if (before.joinable()) before.join();
}

void SharedThreads::run(Job& job, Lock& lock) {
  job.running_since_ = boot_now();
  job.next_.due = BootTime::max();  // A `wake` during the turn lowers this.
  ++busy_;
  keep_a_thread_free();
  changed_.notify_all();
  lock.unlock();
  const std::optional<Turn> next = job.take_turn();
  lock.lock();
  --busy_;
  job.running_since_.reset();
  if (next) {
    // A turn that was due long ago must not pass those that have been waiting.
    job.next_ = {std::min(job.next_.due, std::max(next->due, boot_now())), next->urgent};
    return;
  }
  std::erase(jobs_, &job);
  const std::function<void()> finished = std::move(job.finished);
  lock.unlock();
  finished();
  lock.lock();
}

}  // namespace oncely::os
