#include "kinds/kinds.hpp"

#include <oncely/ids.hpp>

#include <fmt/core.h>

#include <algorithm>

#include "text/strings.hpp"
#include "time/times.hpp"
#include "url/redact.hpp"
#include "wide/bits.hpp"

namespace oncely {
namespace {

template <typename T, typename Fill>
void mint_text(std::size_t count, const WideKind::Sink& sink, Fill fill) {
  std::array<T, 31> ids;
  std::array<char, T::max_chars> text{};
  while (count > 0) {
    const std::span<T> batch(ids.data(), std::min(count, ids.size()));
    fill(batch);
    for (const T& id : batch) {
      id.to_chars(text.data());
      sink({text.data(), text.size()});
    }
    count -= batch.size();
  }
}

template <typename T, auto Fill>
void mint_now(std::size_t count, const WideKind::Sink& sink) {
  mint_text<T>(count, sink, Fill);
}

template <typename T, auto Fill>
void mint_at(std::size_t count, WallTime time, const WideKind::Sink& sink) {
  mint_text<T>(count, sink, [time](std::span<T> batch) { Fill(batch, time); });
}

constexpr std::array<WideKind, 6> kinds{{
    {"uuid7", mint_now<Uuid, fill_uuid7>, mint_at<Uuid, fill_uuid7_at>},
    {"uuid7-precise", mint_now<Uuid, fill_uuid7_precise>, nullptr},
    {"uuid4", mint_now<Uuid, fill_uuid4>, nullptr},
    {"ulid", mint_now<Ulid, fill_ulid>, mint_at<Ulid, fill_ulid_at>},
    {"ulid-monotonic", mint_now<Ulid, fill_monotonic_ulid>, nullptr},
    {"ksuid", mint_now<Ksuid, fill_ksuid>, mint_at<Ksuid, fill_ksuid_at>},
}};

template <typename T>
Result<TextRange> as_text(const Range<T>& range, std::string_view whose, WallTime start,
                          WallTime end) {
  if (!range.empty()) return TextRange{range.first().to_string(), range.last().to_string()};
  return Error(ErrorCode::exhausted,
               fmt::format("no ID of {} lies in that window: it runs from {} to {}", whose,
                           format_time(start), format_time(end)));
}

}  // namespace

std::span<const WideKind> wide_kinds() { return kinds; }

const WideKind* find_wide_kind(std::string_view name) {
  for (const WideKind& kind : kinds) {
    if (kind.name == name) return &kind;
  }
  return nullptr;
}

Result<TextRange> range_of_kind(std::string_view kind, const Layout& layout, WallTime from,
                                WallTime to, std::chrono::milliseconds slack) {
  const auto in_field = [kind](const auto& range, const wide::TimeField& field) {
    return as_text(range, fmt::format("kind {}", kind), field.time_of(0), field.end());
  };
  if (kind == "snowflake") {
    return as_text(layout.range(from, to, slack), "layout " + layout.name(), layout.epoch(),
                   layout.end());
  }
  if (kind == "uuid7" || kind == "uuid7-precise")
    return in_field(uuid7_range(from, to, slack), wide::unix_ms_field);
  if (kind == "ulid" || kind == "ulid-monotonic")
    return in_field(ulid_range(from, to, slack), wide::unix_ms_field);
  if (kind == "ksuid") return in_field(ksuid_range(from, to, slack), wide::ksuid_field);
  const bool timeless = kind == "uuid4" || kind == "ticket";
  return Error(
      ErrorCode::invalid_argument,
      fmt::format("{} {}; a range is of snowflake, uuid7, ulid or ksuid", in_quotes(redact(kind)),
                  timeless ? "holds no time" : "is no kind of ID"));
}

}  // namespace oncely
