#pragma once

// Builds catalogue entries from a public class such as Ulid. The class `Value` must have `Bytes`,
// `max_chars`, `parse`, `bytes`, `time`, `to_chars` and `to_string`.

#include <algorithm>

#include "diagnostics/try.hpp"
#include "kinds/catalogue.hpp"
#include "kinds/inspection.hpp"
#include "wide/bits.hpp"

namespace oncely {

/// Returns a format that lacks only its kinds. `Inspect` takes a `Value` and the Inspection.
template <typename Value, auto Inspect>
Format wide_format(std::string_view name, std::string_view noun, std::string_view lengths) {
  using Bytes = typename Value::Bytes;
  // Zeros go in front of the bytes to fill whole words.
  using Padded = std::array<std::uint8_t, (sizeof(Bytes) + 7) / 8 * 8>;
  static_assert(sizeof(Padded) <= sizeof(IdWords));
  static constexpr auto words_of = [](const Value& id) {
    Padded padded{};
    std::copy(id.bytes().begin(), id.bytes().end(), padded.end() - sizeof(Bytes));
    IdWords words{};
    for (std::size_t i = 0; i < padded.size() / 8; ++i) words[i] = wide::load(&padded[i * 8]);
    return words;
  };
  Format format{.name = name, .bytes = sizeof(Bytes), .noun = noun, .lengths = lengths};
  format.resembles = [](std::string_view text) { return text.size() == Value::max_chars; };
  format.parse = [](std::string_view text) -> Result<IdWords> {
    return words_of(TRY(Value::parse(text)));
  };
  format.decode = [](std::string_view text, const Layout& /*layout*/, DecodedId& decoded) {
    const auto id = Value::parse(text);
    if (id) decoded = {words_of(*id), id->time(), std::nullopt};
    return id.has_value();
  };
  format.to_text = [](const IdWords& words) {
    Padded padded{};
    for (std::size_t i = 0; i < padded.size() / 8; ++i) wide::store(&padded[i * 8], words[i]);
    Bytes bytes{};
    std::copy(padded.end() - sizeof(Bytes), padded.end(), bytes.begin());
    return Value(bytes).to_string();
  };
  format.inspect = [](std::string_view text, const InspectionContext&, Inspection& result) {
    const Value id = Value::parse(text).value();
    result.time = id.time();
    Inspect(id, result);
  };
  return format;
}

/// Returns a kind that the public function `Fill` mints, and that `FillAt`, if given, backfills.
template <typename Value, auto Fill, void (*FillAt)(std::span<Value>, WallTime) = nullptr>
Kind wide_kind(std::string_view name, decltype(Kind::range) range = nullptr) {
  const auto mint = [](std::size_t count, const MintOptions& options, const IdSink& sink) {
    std::array<Value, 31> ids;
    while (count > 0) {
      const std::span<Value> batch(ids.data(), std::min(count, ids.size()));
      if constexpr (FillAt == nullptr) {
        Fill(batch);
      } else {
        options.time ? FillAt(batch, *options.time) : Fill(batch);
      }
      write_each(batch, sink);
      count -= batch.size();
    }
  };
  return {.name = name, .backfills = FillAt != nullptr, .mint = mint, .range = range};
}

/// A `Kind::range` made of a public function such as `ulid_range` and the ID's time field.
template <auto RangeOf, const wide::TimeField& Field>
Result<TextRange> wide_range(const Kind& kind, const TimeWindow& window, const Layout& /*layout*/) {
  const auto range = RangeOf(window.from, window.to, window.slack);
  if (!range.empty()) return TextRange{range.first().to_string(), range.last().to_string()};
  return empty_range("kind " + std::string(kind.name), Field.time_of(0), Field.end());
}

}  // namespace oncely
