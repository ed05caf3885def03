#include "sim/store.hpp"

namespace oncely::sim {

Store::Store(World& world, const std::string& name, const Namespace& space)
    : Registry({name, "default"}), world_(world), volunteers_clock_(world.dice.one_in(2)) {
  apply({std::string(Namespace::key), {}, encode(space)});
}

const std::optional<std::string>& Store::value_as_of(const History& history, std::uint64_t writes) {
  static const std::optional<std::string> absent;
  for (auto version = history.rbegin(); version != history.rend(); ++version) {
    if (version->write <= writes) return version->value;
  }
  return absent;
}

WallTime Store::clock() const {
  return world_.true_time() + std::chrono::floor<std::chrono::milliseconds>(clock_error);
}

Snapshot Store::read_as_of(const Read& request, std::uint64_t writes) const {
  Snapshot snapshot;
  const auto& keys = request.keys;
  for (const auto& [key, history] : rows_) {
    if (!keys.empty() && std::find(keys.begin(), keys.end(), key) == keys.end()) continue;
    if (const auto& value = value_as_of(history, writes)) snapshot.rows.emplace(key, *value);
  }
  if (request.want_clock || volunteers_clock_) snapshot.store.clock = clock();
  return snapshot;
}

Written Store::apply(const Write& request) {
  History& history = rows_[request.key];
  const bool matches = value_as_of(history, writes_) == request.expected;
  if (matches) history.push_back({++writes_, request.desired});
  world_.note(place().registry, "{} {} {}", matches ? "sets" : "refuses", request.key,
              request.desired);
  return {matches, {volunteers_clock_ ? std::optional(clock()) : std::nullopt}};
}

std::uint64_t Store::some_past() {
  const std::uint64_t all = writes_ - setup_writes_;
  const std::uint64_t most = world_.dice.one_in(2) ? all : std::min<std::uint64_t>(all, 3);
  return writes_ - world_.dice.below(most + 1);
}

void Store::restore(std::uint64_t writes) {
  world_.note(place().registry, "is restored, and loses its last {} writes", writes_ - writes);
  ++writes_;
  for (auto& [key, history] : rows_) history.push_back({writes_, value_as_of(history, writes)});
}

std::uint64_t mark_in(const Write& write) {
  const std::string_view member = "\"mark\":";
  return std::stoull(write.desired.substr(write.desired.find(member) + member.size(), 20));
}

}  // namespace oncely::sim
