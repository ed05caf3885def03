#include "sim/store.hpp"

#include "protocol/floor.hpp"

namespace oncely::sim {

Store::Store(World& world, const std::string& name)
    : Registry({name, "default"}), world_(world), volunteers_clock_(world.dice.one_in(2)) {}

Store::Store(World& world, const std::string& name, const Namespace& space, bool with_floor)
    : Store(world, name) {
  Namespace pinned = space;
  // A namespace with no floor record stands for one that release 0.1.0 created. Its first generator
  // writes that record.
  pinned.has_floor = !world.dice.one_in(10) || with_floor;
  apply({std::string(Namespace::key), {}, encode(pinned)});
  if (pinned.has_floor) {
    apply({std::string(Floor::key), {}, encode(Floor{space.identity, incarnation_})});
  }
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

StoreState Store::state(bool with_clock) const {
  return {with_clock ? std::optional(clock()) : std::nullopt, incarnation_, server_};
}

Snapshot Store::read_as_of(const Read& request, std::uint64_t writes) const {
  Snapshot snapshot;
  const auto& keys = request.keys;
  for (const auto& [key, history] : rows_) {
    if (!keys.empty() && std::find(keys.begin(), keys.end(), key) == keys.end()) continue;
    if (const auto& value = value_as_of(history, writes)) snapshot.rows.emplace(key, *value);
  }
  snapshot.store = state(request.want_clock || volunteers_clock_);
  return snapshot;
}

Written Store::apply(const Write& request) {
  History& history = rows_[request.key];
  const bool matches = value_as_of(history, writes_) == request.expected;
  if (matches) history.push_back({++writes_, request.desired});
  world_.note(location().registry, "{} {} {}", matches ? "sets" : "refuses", request.key,
              request.desired);
  return {matches, matches || volunteers_clock_ ? state(true) : StoreState()};
}

std::uint64_t Store::any_past() {
  const std::uint64_t all = writes_ - setup_writes_;
  const std::uint64_t most = world_.dice.one_in(2) ? all : std::min<std::uint64_t>(all, 3);
  return writes_ - world_.dice.below(most + 1);
}

void Store::restore(std::uint64_t writes) {
  world_.note(location().registry, "is restored, and loses its last {} writes", writes_ - writes);
  ++writes_;
  for (auto& [key, history] : rows_) history.push_back({writes_, value_as_of(history, writes)});
  server_began_ = writes_;
}

void Store::restore_dump(std::uint64_t writes) {
  restore(writes);
  incarnation_.table = std::to_string(++changes_);
  promoted_at_.reset();
}

void Store::promote(std::uint64_t writes) {
  promoted_at_ = writes_;
  restore(writes);
  restart();
  incarnation_.primary = server_;
}

bool Store::promote_sibling() {
  if (!promoted_at_ || *promoted_at_ < replicated_) return false;
  restore(std::min(some_past(), *promoted_at_));
  restart();
  return true;
}

void Store::restart() {
  server_ = std::to_string(++changes_);
  server_began_ = writes_;
  world_.note(location().registry, "now runs on server {}", server_);
}

std::optional<std::int64_t> number_in(const Write& write, std::string_view member) {
  const std::string lead = '"' + std::string(member) + "\":";
  const std::size_t at = write.desired.find(lead);
  if (at == std::string::npos) return std::nullopt;
  return std::stoll(write.desired.substr(at + lead.size(), 20));
}

std::uint64_t mark_in(const Write& write) {
  return static_cast<std::uint64_t>(
      number_in(write, "true_mark").value_or(number_in(write, "mark").value_or(0)));
}

}  // namespace oncely::sim
