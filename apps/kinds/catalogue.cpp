#include "kinds/catalogue.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "text/word_list.hpp"
#include "time/times.hpp"
#include "url/redact.hpp"

namespace oncely {

Format snowflake_format();
Format uuid_format();
Format ulid_format();
Format ksuid_format();
Format objectid_format();
Format typeid_format();

namespace {

/// Says which kind takes a parameter. With no name, it says so for every parameter.
Error misplaced(std::string_view name) {
  std::vector<std::string> owners;
  for (const Kind& kind : kinds()) {
    if (!kind.parameter || (!name.empty() && kind.parameter->name != name)) continue;
    owners.push_back(
        fmt::format("a {} applies only to the kind {}", kind.parameter->name, kind.name));
  }
  return bad_argument(join(owners, "; "));
}

}  // namespace

std::span<const Format> formats() {
  // The help lists kinds in this order. If a text resembles two formats, the later one reads it.
  static const std::array all{snowflake_format(), uuid_format(),     ulid_format(),
                              ksuid_format(),     objectid_format(), typeid_format()};
  return all;
}

const Format* find_format(std::string_view name) {
  const auto found = std::ranges::find(formats(), name, &Format::name);
  return found == formats().end() ? nullptr : &*found;
}

const Format& format_of(std::string_view text) {
  const auto all = formats();
  return *std::find_if(all.rbegin(), all.rend() - 1,
                       [text](const Format& format) { return format.resembles(text); });
}

std::span<const Kind> kinds() {
  static const std::vector<Kind> all = [] {
    std::vector<Kind> found;
    for (const Format& format : formats()) {
      for (const Kind& kind : format.kinds) found.emplace_back(kind).format = &format;
    }
    return found;
  }();
  return all;
}

const Kind* find_kind(std::string_view name) {
  for (const Kind& kind : kinds()) {
    if (kind.name == name) return &kind;
  }
  const std::string lowered = lower(name);
  return lowered == name ? nullptr : find_kind(lowered);
}

Result<const Kind*> find_range_kind(std::string_view name) {
  const Kind* kind = find_kind(name);
  if (kind != nullptr && kind->range != nullptr) return kind;
  return bad_argument(fmt::format("{} {}; a range is of {}", in_quotes(redact(name)),
                                  kind != nullptr ? "holds no time" : "is no kind of ID",
                                  word_list(range_kind_names(), "or")));
}

std::vector<std::string_view> kind_names(bool (*wanted)(const Kind& kind)) {
  std::vector<std::string_view> names;
  for (const Kind& kind : kinds()) {
    if (wanted == nullptr || wanted(kind)) names.push_back(kind.name);
  }
  return names;
}

std::vector<std::string_view> range_kind_names() {
  return kind_names([](const Kind& kind) {
    return kind.range != nullptr && kind.name == kind.format->kinds.front().name;
  });
}

Result<std::string_view> argument_for(const Kind& kind, std::span<const KindArgument> arguments) {
  const auto& parameter = kind.parameter;
  std::string_view argument;
  for (const auto& [name, value] : arguments) {
    if (value.empty()) continue;
    if (!parameter || (!name.empty() && name != parameter->name)) return misplaced(name);
    argument = value;
  }
  if (!parameter) return argument;
  if (argument.empty() && !parameter->if_missing.empty()) {
    return bad_argument(std::string(parameter->if_missing));
  }
  if (!argument.empty() && parameter->check != nullptr) TRY(parameter->check(argument));
  return argument;
}

Error empty_range(std::string_view whose, WallTime start, WallTime end) {
  return {ErrorCode::exhausted,
          fmt::format("no ID of {} lies in that window: it runs from {} to {}", whose,
                      format_time(start), format_time(end))};
}

}  // namespace oncely
