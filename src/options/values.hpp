#pragma once

// How an option is parsed and checked. Both follow from the type of its member.

#include <algorithm>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "options/table.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely {

/// Parses a number in `[least, most]`, which may be written as 1000000, 1_000_000 or 1,000,000.
Result<std::uint64_t> parse_whole_number(std::string_view text, std::uint64_t least,
                                         std::uint64_t most);
/// Parses "8-15", or "8" alone.
Result<NodeRange> parse_nodes(std::string_view text);
/// Parses true, false, 1, 0, yes, no, on or off.
Result<bool> parse_switch(std::string_view text);

template <typename Value>
Result<void> parse_value(const Option& option, std::string_view text, Value& value) {
  const auto [least, most] = option.bounds;
  if constexpr (requires { value.emplace(); }) {
    return parse_value(option, text, value.emplace());
  } else if constexpr (std::is_same_v<Value, bool>) {
    value = TRY(parse_switch(text)) != option.name.starts_with("no-");
  } else if constexpr (std::is_integral_v<Value>) {
    value = static_cast<Value>(TRY(parse_whole_number(trim(text), least, most)));
  } else if constexpr (std::is_enum_v<Value>) {
    const auto& words = option.choices;
    const auto word = std::find(words.begin(), words.end(), text);
    if (word == words.end())
      return bad_argument(in_quotes(text) + " is none of " + join(words, ", "));
    value = static_cast<Value>(word - words.begin());
  } else if constexpr (std::is_same_v<Value, std::chrono::milliseconds>) {
    value = TRY(parse_duration(text));
  } else if constexpr (std::is_same_v<Value, NodeRange>) {
    value = TRY(parse_nodes(text));
  } else if constexpr (std::is_same_v<Value, Layout>) {
    value = TRY(Layout::parse(text));
  } else {
    value = text;
  }
  return {};
}

template <typename Value>
Result<void> check_value(const Option& option, const Value& value) {
  const auto [least, most] = option.bounds;
  const auto must = [&option](const std::string& rule) {
    return bad_argument(std::string(option.name) + " must " + rule);
  };
  if constexpr (requires { value.has_value(); }) {
    if (value) return check_value(option, *value);
  } else if constexpr (std::is_integral_v<Value>) {
    if (std::uint64_t{value} < least || std::uint64_t{value} > most) {
      return must("be from " + grouped(least) + " to " + grouped(most));
    }
  } else if constexpr (std::is_same_v<Value, std::chrono::milliseconds>) {
    if (value < Value(least) || value > Value(most)) {
      return must("be from " + format_duration(Value(least)) + " to " +
                  format_duration(Value(most)));
    }
  } else if constexpr (std::is_same_v<Value, NodeRange>) {
    if (value.first > value.last) return must("start with the lower node");
  } else if constexpr (std::is_base_of_v<std::string, Value>) {
    if (value.size() > most) return must("be at most " + grouped(most) + " bytes");
  }
  return {};
}

template <auto Pointer, typename Value, typename Options>
constexpr Option::Member<Options> member_at(Value Options::* /*pointer*/) {
  return {
      [](const Option& option, std::string_view text, Options& options) {
        return parse_value(option, text, options.*Pointer);
      },
      [](const Option& option, const Options& all) { return check_value(option, all.*Pointer); },
      requires(Value value) { value.has_value(); }};
}

/// Ties a row of the table to a member, as in `member<&SnowflakeOptions::label>`.
template <auto Pointer>
constexpr auto member = member_at<Pointer>(Pointer);

}  // namespace oncely
