#include "protocol/floor.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "diagnostics/try.hpp"
#include "protocol/clock_check.hpp"
#include "protocol/record_reader.hpp"
#include "text/json.hpp"

namespace oncely {
namespace {

constexpr std::array parts{
    std::pair{"cluster", &Incarnation::cluster}, std::pair{"table", &Incarnation::table},
    std::pair{"primary", &Incarnation::primary}, std::pair{"copy", &Incarnation::copy}};

/// Returns whether the store may have lost writes between the incarnations `before` and `now`. A
/// part that either one leaves empty is ignored, because two roles may see different parts.
bool may_have_lost(const Incarnation& before, const Incarnation& now, bool lossless) {
  const auto differs = [&](std::string Incarnation::* part) {
    return !(before.*part).empty() && !(now.*part).empty() && before.*part != now.*part;
  };
  if (differs(&Incarnation::cluster) || differs(&Incarnation::table)) return true;
  return differs(&Incarnation::primary) ? !lossless : differs(&Incarnation::copy);
}

/// Returns `floor` with a time that no grant of `space` reaches, if it was lost in the last loss.
Floor covering(Floor floor, const Namespace& space) {
  const auto distance = floor_distance(space, floor.lost);
  if (floor.lost + distance > floor.time) {
    floor.time = floor.lost + distance;
    floor.distance = distance;
  }
  return floor;
}

}  // namespace

std::string encode(const Floor& floor) {
  JsonWriter json;
  json.number("format", first_format).text("identity", floor.identity);
  for (const auto& [name, part] : parts) {
    if (!(floor.incarnation.*part).empty()) json.text(name, floor.incarnation.*part);
  }
  if (!floor.loss.empty()) json.text("loss", floor.loss);
  json.number("lost_ms", unix_ms(floor.lost)).number("floor_ms", unix_ms(floor.time));
  json.number("order", floor.order);
  if (floor.distance.count() > 0) json.number("distance_ms", floor.distance.count());
  if (floor.lossless) json.number("lossless", 1);
  if (floor.pending) json.number("pending", 1);
  return json.str();
}

Result<Floor> decode_floor(std::string_view bytes, const NamespaceLocation& location) {
  RecordReader record(bytes);
  Floor floor{record.text("identity")};
  for (const auto& [name, part] : parts) {
    if (record.has(name)) floor.incarnation.*part = record.text(name);
  }
  if (record.has("loss")) floor.loss = record.text("loss");
  floor.lost = record.time("lost_ms");
  floor.order = record.number("order");
  floor.time = record.time("floor_ms");
  if (record.has("distance_ms")) {
    floor.distance = std::chrono::milliseconds(record.number("distance_ms"));
  }
  floor.lossless = record.flag("lossless");
  floor.pending = record.flag("pending");
  if (!record.failed()) return floor;
  return record.error(Floor::key, location,
                      "the next generator treats that as a loss, and mends it");
}

std::chrono::milliseconds floor_distance(const Namespace& space, WallTime clock) {
  const auto former = std::min(space.former_reach, space.former_until - clock);
  return std::max(space.reach(), former) + 3 * clock_tolerance;
}

std::chrono::milliseconds longest_floor_wait(const Namespace& space, const Floor& floor) {
  return std::max(floor.distance, space.reach() + 3 * clock_tolerance) + 2 * clock_tolerance +
         space.layout.tick();
}

Floor raised(Floor floor, const Namespace& space, WallTime clock) {
  floor.lost = clock;
  floor.order = std::max(unix_ms(clock), floor.order + 1);
  floor.pending = false;
  return covering(std::move(floor), space);
}

Result<FloorCheck::Verdict> FloorCheck::check(const Snapshot& snapshot,
                                              const NamespaceLocation& location,
                                              WallTime host_clock, const FreshToken& fresh_token) {
  Namespace space = TRY(any_namespace_in(snapshot, location));
  const StoreState& store = snapshot.store;
  const auto bytes = snapshot.find(Floor::key);
  std::optional<Floor> stored;
  // A missing floor counts as a loss, because a restore may not have reached that record yet.
  bool loss = space.has_floor;
  if (bytes) {
    const auto decoded = decode_floor(*bytes, location);
    if (!decoded && decoded.error().code() == ErrorCode::format_too_new) return decoded.error();
    if (decoded && decoded->identity == space.identity) stored = *decoded;
    loss = !stored && (loss || !decoded);
  }
  // A namespace that has never had a floor record of its own is new, or comes from release 0.1.0.
  // It gets a record that names no loss, and so delays no claim.
  Floor floor = stored.value_or(Floor{space.identity});
  loss = loss || may_have_lost(floor.incarnation, store.incarnation, floor.lossless) ||
         misses_a_known_loss(stored, store.incarnation);
  for (const auto& [name, part] : parts) {
    if (!(store.incarnation.*part).empty()) floor.incarnation.*part = store.incarnation.*part;
  }
  const auto write = [&](const Floor& desired) {
    return Write{std::string(Floor::key), bytes, encode(desired)};
  };
  if (loss || floor.pending) {
    if (loss) floor.loss = fresh_token();
    if (known_) floor.order = std::max(floor.order, known_->order);
    floor.pending = true;
    const WallTime clock = store.clock.value_or(host_clock) + store.clock_step;
    const Floor above = raised(floor, with_longest_grants(space, clock), clock);
    return Verdict{above, write(loss ? floor : above), !loss};
  }
  // Another process has recorded a loss, but that process may never have seen the longer lease.
  if (const Namespace& longest = with_longest_grants(space, floor.lost);
      &longest != &space && known_ && floor.loss != known_->loss) {
    const Floor above = covering(floor, longest);
    if (above.time > floor.time) return Verdict{above, write(above)};
  }
  if (!stored || floor.incarnation != stored->incarnation) return Verdict{floor, write(floor)};
  if (!std::exchange(space.has_floor, true)) {
    const std::string key(Namespace::key);
    return Verdict{floor, Write{key, snapshot.find(key), encode(space)}};
  }
  if (!newest_ || space.changed > newest_->changed) newest_ = space;
  known_ = floor;
  checked_ = store;
  witnessed_ = false;
  return Verdict{floor, std::nullopt};
}

/// Returns whether this process knows of a loss that the stored record does not cover. The record
/// can itself be rolled back, or be created again by a process that never saw the old record. A
/// stale read raises no false alarm, because the CAS that follows it fails.
bool FloorCheck::misses_a_known_loss(const std::optional<Floor>& stored,
                                     const Incarnation& now) const {
  if (!known_) return false;
  if (!stored) return true;
  if (stored->pending) return false;
  if (stored->loss != known_->loss) return stored->order <= known_->order;
  return witnessed_ || may_have_lost(known_->incarnation, now, stored->lossless);
}

/// A loss can undo the change that raised the lease, while grants under that lease are still in
/// use.
const Namespace& FloorCheck::with_longest_grants(const Namespace& stored, WallTime clock) const {
  const bool undone = newest_ && newest_->changed > stored.changed;
  return undone && floor_distance(*newest_, clock) > floor_distance(stored, clock) ? *newest_
                                                                                   : stored;
}

bool FloorCheck::covers(const StoreState& reply) const {
  return checked_ && reply.incarnation == checked_->incarnation && reply.server == checked_->server;
}

std::optional<FloorCheck::Memory> FloorCheck::memory() const {
  if (!known_ || !newest_) return std::nullopt;
  return Memory{known_->loss, known_->order, newest_->changed, newest_->reach()};
}

void FloorCheck::recall(const Memory& memory, const Namespace& space) {
  known_ = Floor{.identity = space.identity, .loss = memory.loss, .order = memory.order};
  Namespace& newest = newest_.emplace();
  newest.changed = memory.changed;
  newest.lease = memory.reach - newest.max_drift;
}

}  // namespace oncely
