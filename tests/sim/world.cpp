#include "sim/world.hpp"

#include <algorithm>

namespace oncely::sim {

void World::after(Span delay, const Actor* actor, std::function<void()> step) {
  queue_.push_back({now_ + delay, steps_.size()});
  std::push_heap(queue_.begin(), queue_.end());
  steps_.push_back({actor, std::move(step)});
}

bool World::advance(Span limit) {
  if (queue_.empty() || queue_.front().at > limit) {
    now_ = limit;
    return false;
  }
  std::pop_heap(queue_.begin(), queue_.end());
  now_ = queue_.back().at;
  Step step = std::move(steps_[queue_.back().step]);
  queue_.pop_back();
  if (step.actor != nullptr && step.actor->dead) return true;
  if (step.actor != nullptr && step.actor->paused_until > now_) {
    // A paused actor's threads wake in a random order.
    const Span left = step.actor->paused_until - now_;
    after(left + dice.up_to(Span(100)), step.actor, std::move(step.run));
  } else {
    step.run();
  }
  return true;
}

void World::print(std::string_view who, std::string_view text) const {
  fmt::print("{:11.6f}  {:<10}  {}\n", seconds(now_), who, text.substr(0, text.find('\n')));
}

}  // namespace oncely::sim
