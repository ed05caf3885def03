#include <oncely/ksuid.hpp>
#include <oncely/typeid.hpp>
#include <oncely/ulid.hpp>
#include <oncely/uuid.hpp>

#include <bit>

#include "capi/boundary.hpp"

using namespace oncely;
using namespace oncely::capi;

namespace {

static_assert(ONCELY_UUID_TEXT_SIZE == Uuid::max_chars + 1 &&
              ONCELY_ULID_TEXT_SIZE == Ulid::max_chars + 1 &&
              ONCELY_KSUID_TEXT_SIZE == Ksuid::max_chars + 1 &&
              ONCELY_TYPEID_TEXT_SIZE == TypeId::max_chars + 1 &&
              ONCELY_TYPEID_PREFIX_SIZE == TypeId::max_prefix_chars + 1);

template <typename Value, typename Plain>
oncely_status format_as(const Plain* id, char* text, size_t size) noexcept {
  return guarded([&] {
    std::array<char, Value::max_chars> chars{};
    std::bit_cast<Value>(*given(id, "id")).to_chars(chars.data());
    write_text({chars.data(), chars.size()}, text, size, chars.size() + 1);
  });
}

template <typename Value, typename Plain>
oncely_status parse_as(const char* text, Plain* id) noexcept {
  return guarded(
      [&] { *given(id, "id") = std::bit_cast<Plain>(Value::parse(given(text, "text")).value()); });
}

template <typename Value, typename Plain>
oncely_status time_as(const Plain* id, int64_t* unix_ms) noexcept {
  return guarded([&] {
    const std::optional<WallTime> time = std::bit_cast<Value>(*given(id, "id")).time();
    if (!time) {
      Error::fixed(ErrorCode::invalid_id, "only UUIDs of versions 1, 6 and 7 hold a time").raise();
    }
    *given(unix_ms, "unix_ms") = time->time_since_epoch().count();
  });
}

template <auto RangeOf, typename Plain>
oncely_status range_as(int64_t from_ms, int64_t to_ms, Plain* first, Plain* last) noexcept {
  return guarded([&] {
    const auto range = RangeOf(wall_time(from_ms), wall_time(to_ms), {});
    *given(first, "first") = std::bit_cast<Plain>(range.first());
    *given(last, "last") = std::bit_cast<Plain>(range.last());
  });
}

}  // namespace

oncely_status oncely_new_uuid4(oncely_uuid* ids, size_t count) {
  return guarded([&] { fill_uuid4(values<Uuid>(ids, count)); });
}

oncely_status oncely_new_uuid7(oncely_uuid* ids, size_t count) {
  return guarded([&] { fill_uuid7(values<Uuid>(ids, count)); });
}

oncely_status oncely_new_uuid7_precise(oncely_uuid* ids, size_t count) {
  return guarded([&] { fill_uuid7_precise(values<Uuid>(ids, count)); });
}

oncely_status oncely_new_ulid(oncely_ulid* ids, size_t count) {
  return guarded([&] { fill_ulid(values<Ulid>(ids, count)); });
}

oncely_status oncely_new_monotonic_ulid(oncely_ulid* ids, size_t count) {
  return guarded([&] { fill_monotonic_ulid(values<Ulid>(ids, count)); });
}

oncely_status oncely_new_ksuid(oncely_ksuid* ids, size_t count) {
  return guarded([&] { fill_ksuid(values<Ksuid>(ids, count)); });
}

oncely_status oncely_new_uuid7_at(oncely_uuid* ids, size_t count, int64_t unix_ms) {
  return guarded([&] { fill_uuid7_at(values<Uuid>(ids, count), wall_time(unix_ms)); });
}

oncely_status oncely_new_ulid_at(oncely_ulid* ids, size_t count, int64_t unix_ms) {
  return guarded([&] { fill_ulid_at(values<Ulid>(ids, count), wall_time(unix_ms)); });
}

oncely_status oncely_new_ksuid_at(oncely_ksuid* ids, size_t count, int64_t unix_ms) {
  return guarded([&] { fill_ksuid_at(values<Ksuid>(ids, count), wall_time(unix_ms)); });
}

oncely_status oncely_uuid_format(const oncely_uuid* id, char* text, size_t size) {
  return format_as<Uuid>(id, text, size);
}

oncely_status oncely_uuid_parse(const char* text, oncely_uuid* id) {
  return parse_as<Uuid>(text, id);
}

oncely_status oncely_uuid_time(const oncely_uuid* id, int64_t* unix_ms) {
  return time_as<Uuid>(id, unix_ms);
}

oncely_status oncely_ulid_format(const oncely_ulid* id, char* text, size_t size) {
  return format_as<Ulid>(id, text, size);
}

oncely_status oncely_ulid_parse(const char* text, oncely_ulid* id) {
  return parse_as<Ulid>(text, id);
}

oncely_status oncely_ulid_time(const oncely_ulid* id, int64_t* unix_ms) {
  return time_as<Ulid>(id, unix_ms);
}

oncely_status oncely_ksuid_format(const oncely_ksuid* id, char* text, size_t size) {
  return format_as<Ksuid>(id, text, size);
}

oncely_status oncely_ksuid_parse(const char* text, oncely_ksuid* id) {
  return parse_as<Ksuid>(text, id);
}

oncely_status oncely_ksuid_time(const oncely_ksuid* id, int64_t* unix_ms) {
  return time_as<Ksuid>(id, unix_ms);
}

oncely_status oncely_uuid7_range(int64_t from_ms, int64_t to_ms, oncely_uuid* first,
                                 oncely_uuid* last) {
  return range_as<uuid7_range>(from_ms, to_ms, first, last);
}

oncely_status oncely_ulid_range(int64_t from_ms, int64_t to_ms, oncely_ulid* first,
                                oncely_ulid* last) {
  return range_as<ulid_range>(from_ms, to_ms, first, last);
}

oncely_status oncely_ksuid_range(int64_t from_ms, int64_t to_ms, oncely_ksuid* first,
                                 oncely_ksuid* last) {
  return range_as<ksuid_range>(from_ms, to_ms, first, last);
}

oncely_status oncely_new_typeid(const char* prefix, char* text, size_t size) {
  return guarded([&] {
    write_text(type_id(given(prefix, "prefix")).to_string(), text, size, ONCELY_TYPEID_TEXT_SIZE);
  });
}

oncely_status oncely_typeid_format(const char* prefix, const oncely_uuid* uuid, char* text,
                                   size_t size) {
  return guarded([&] {
    const auto id =
        TypeId::make(given(prefix, "prefix"), std::bit_cast<Uuid>(*given(uuid, "uuid")));
    write_text(id.value().to_string(), text, size, ONCELY_TYPEID_TEXT_SIZE);
  });
}

oncely_status oncely_typeid_parse(const char* text, char* prefix, size_t prefix_size,
                                  oncely_uuid* uuid) {
  return guarded([&] {
    const TypeId id = TypeId::parse(given(text, "text")).value();
    write_text(id.prefix(), prefix, prefix_size, ONCELY_TYPEID_PREFIX_SIZE);
    *given(uuid, "uuid") = std::bit_cast<oncely_uuid>(id.uuid());
  });
}

void oncely_reseed() { reseed(); }
