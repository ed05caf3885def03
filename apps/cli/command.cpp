#include "cli/command.hpp"

#include <fmt/core.h>

#include "options/values.hpp"
#include "text/word_list.hpp"

namespace oncely::cli {

Flag with_choices(Flag flag, Choices choices) {
  flag.choices = std::move(choices);
  return flag;
}

std::string describe_choices(const Choices& choices) {
  return word_list(choices, "or").insert(choices.front().size(), " (default)");
}

void wrong_usage(std::string why) { bad_argument(std::move(why)).raise(); }

bool Arguments::has_flag(std::string_view name) const {
  const auto found = given.find(name);
  return found != given.end() && found->second.source == Source::flag;
}

std::optional<std::string> Arguments::text(std::string_view name) const {
  const auto found = given.find(name);
  if (found == given.end()) return std::nullopt;
  if (found->second.values.size() != 1) wrong_usage(found->second.origin + " takes one value here");
  return found->second.values.front();
}

void Arguments::apply(std::string_view name,
                      const std::function<void(const std::string&)>& use) const {
  const auto value = text(name);
  try {
    if (value) use(*value);
  } catch (const Error& error) {
    wrong_usage(given.find(name)->second.origin + ": " + error.what());
  }
}

std::optional<std::uint64_t> Arguments::number(std::string_view name, std::uint64_t least,
                                               std::uint64_t most) const {
  return get(name, [=](const std::string& text) { return parse_whole_number(text, least, most); });
}

void Arguments::keep_one_of(std::string_view first, std::string_view second) {
  const auto one = given.find(first);
  const auto other = given.find(second);
  if (one == given.end() || other == given.end()) return;
  if (one->second.source == other->second.source) {
    wrong_usage(fmt::format("give {} or {}, not both", one->second.origin, other->second.origin));
  }
  given.erase(one->second.source < other->second.source ? one : other);
}

}  // namespace oncely::cli
