#pragma once

// Builds catalogue entries from a public class such as Ulid. The class `Value` must have `Bytes`,
// `max_chars`, `parse`, `bytes`, `time` and `to_string`, and for a kind also `to_chars`.

#include <algorithm>

#include "diagnostics/try.hpp"
#include "kinds/catalogue.hpp"
#include "kinds/inspection.hpp"
#include "wide/bits.hpp"

namespace oncely {

template <typename Value>
Value value_of(const IdWords& words) {
  typename Value::Bytes bytes{};
  bytes_of(words, bytes);
  return Value(bytes);
}

/// Returns a format that lacks only its kinds. `Inspect` takes a `Value`, the ReadingContext and
/// the Inspection.
template <typename Value, auto Inspect>
Format wide_format(std::string_view name, std::string_view noun, std::string_view lengths) {
  static_assert(sizeof(typename Value::Bytes) <= sizeof(IdWords));
  Format format{
      .name = name, .bytes = sizeof(typename Value::Bytes), .noun = noun, .lengths = lengths};
  format.resembles = [](std::string_view text) { return text.size() == Value::max_chars; };
  format.parse = [](std::string_view text) -> Result<IdWords> {
    return words_of(TRY(Value::parse(text)).bytes());
  };
  format.decode = [](std::string_view text, const Layout& /*layout*/, DecodedId& decoded) {
    const auto id = Value::parse(text);
    if (id) decoded = {words_of(id->bytes()), id->time(), std::nullopt};
    return id.has_value();
  };
  format.decode_found = [](const FoundId& found, const Layout& /*layout*/, DecodedId& decoded) {
    decoded = {found.words, value_of<Value>(found.words).time(), std::nullopt};
    return true;
  };
  format.to_text = [](const IdWords& words) { return value_of<Value>(words).to_string(); };
  format.inspect = [](const FoundId& found, const ReadingContext& context, Inspection& result) {
    const auto id = value_of<Value>(found.words);
    result.set_time(id.time(), context.now);
    Inspect(id, context, result);
  };
  return format;
}

/// Hands `use` spans of IDs that the public function `Fill` mints, or that `FillAt` backfills.
template <typename Value, auto Fill, void (*FillAt)(std::span<Value>, WallTime)>
void mint_in_batches(std::size_t count, const MintOptions& options, const auto& use) {
  std::array<Value, 31> ids;
  while (count > 0) {
    const std::span<Value> batch(ids.data(), std::min(count, ids.size()));
    if constexpr (FillAt == nullptr) {
      Fill(batch);
    } else {
      options.time ? FillAt(batch, *options.time) : Fill(batch);
    }
    use(batch);
    count -= batch.size();
  }
}

/// Returns a kind that `Fill` mints, and that `FillAt`, if given, backfills.
template <typename Value, auto Fill, void (*FillAt)(std::span<Value>, WallTime) = nullptr>
Kind wide_kind(std::string_view name, decltype(Kind::range) range = nullptr) {
  const auto mint = [](std::size_t count, const MintOptions& options, const IdSink& sink) {
    mint_in_batches<Value, Fill, FillAt>(count, options,
                                         [&sink](std::span<Value> ids) { write_each(ids, sink); });
  };
  return {.name = name, .backfills = FillAt != nullptr, .mint = mint, .range = range};
}

/// A `Kind::range` made of a public function such as `ulid_range` and the ID's time field.
template <auto RangeOf, const wide::TimeField& Field, SqlType Type>
Result<TextRange> wide_range(const Kind& kind, const RangeRequest& request) {
  const auto range = RangeOf(request.from, request.to, request.slack);
  if (!range.empty()) return TextRange{range.first().to_string(), range.last().to_string(), Type};
  return empty_range("kind " + std::string(kind.name), Field.time_of(0), Field.end());
}

}  // namespace oncely
