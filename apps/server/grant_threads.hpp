#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "server/granting.hpp"

namespace oncely::server {

/// Queues clients' requests, and answers them on a few threads that each have a connection to the
/// registry. Only one thread at a time searches for a free node, so that neither a fleet's start
/// nor a full namespace holds up the renewals.
class GrantThreads {
 public:
  /// An I/O thread keeps a job while it waits for the reply.
  class Job {
   public:
    explicit Job(ClientRequest request) : request_(std::move(request)) {}

    /// Returns null until the reply is there.
    [[nodiscard]] const ServiceReply* reply() const {
      return state_ == State::answered ? &reply_ : nullptr;
    }

    /// Makes sure that the job is never started. It returns false if it is too late for that.
    bool withdraw() { return leave_queue(State::withdrawn); }

   private:
    friend class GrantThreads;
    enum class State : std::uint8_t { queued, withdrawn, running, answered };

    bool leave_queue(State to) {
      State queued = State::queued;
      return state_.compare_exchange_strong(queued, to);
    }

    ClientRequest request_;
    std::atomic<State> state_{State::queued};
    ServiceReply reply_;
  };

  GrantThreads(const Config& config, bool exposed, EventHandler on_event);
  ~GrantThreads();

  /// Returns null if the queue is full.
  std::shared_ptr<Job> submit(ClientRequest request);

  [[nodiscard]] const Granting& granting() const { return granting_; }

 private:
  void run(Granting::Line& line);
  bool answer(Job& job, Granting::Line& line, bool may_search);
  void stop();

  Granting granting_;
  std::deque<Granting::Line> lines_;
  std::atomic<bool> stopping_{false};
  std::mutex mutex_;
  std::condition_variable work_;
  std::deque<std::shared_ptr<Job>> searches_;
  std::deque<std::shared_ptr<Job>> others_;
  bool searching_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace oncely::server
