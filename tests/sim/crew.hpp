#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "sim/service.hpp"

namespace oncely::sim {

/// All the hosts and workers of one run, with those that have ended.
class Crew {
 public:
  Crew(World& world, Service& service) : world_(world), service_(service) {}

  Host& add_host(Span uptime) { return hosts.emplace_back(world_, uptime); }

  [[nodiscard]] std::string next_name() const { return fmt::format("w{}", workers.size() + 1); }

  [[nodiscard]] std::vector<Worker*> running() const {
    std::vector<Worker*> found;
    for (const auto& worker : workers) {
      if (worker->running()) found.push_back(worker.get());
    }
    return found;
  }

  void spawn(Host& host, const Worker* parent) {
    workers.push_back(service_.spawn(host, next_name(), parent));
    world_.note(workers.back()->name, "starts, with its clock {:+.3f} s off",
                seconds(host.error()));
  }

  std::deque<Host> hosts;
  std::vector<std::unique_ptr<Worker>> workers;

 private:
  World& world_;
  Service& service_;
};

}  // namespace oncely::sim
