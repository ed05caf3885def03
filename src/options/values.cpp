#include "options/values.hpp"

namespace oncely {

Result<std::uint64_t> parse_whole_number(std::string_view text, std::uint64_t least,
                                         std::uint64_t most) {
  std::string digits(text);
  std::erase_if(digits, [](char c) { return c == '_' || c == ','; });
  const auto number = parse_number(digits, least, most);
  // A comma must group thousands, because many countries write one and a half as "1,5".
  if (number && (text.find(',') == std::string::npos || text == grouped(*number))) return *number;
  return bad_argument(in_quotes(text) + " is not a whole number from " + grouped(least) + " to " +
                      grouped(most));
}

Result<NodeRange> parse_nodes(std::string_view text) {
  const auto ends = split(text, '-');
  const auto first = parse_number(trim(ends.front()), 0, UINT32_MAX);
  const auto last = parse_number(trim(ends.back()), 0, UINT32_MAX);
  if (ends.size() <= 2 && first && last && *first <= *last) {
    return NodeRange{static_cast<std::uint32_t>(*first), static_cast<std::uint32_t>(*last)};
  }
  return bad_argument(in_quotes(text) +
                      " is no range of nodes; give the lowest and the highest, such as 8-15");
}

Result<bool> parse_switch(std::string_view text) {
  const std::string word = lower(trim(text));
  if (word == "true" || word == "1" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "0" || word == "no" || word == "off") return false;
  return bad_argument(in_quotes(text) + " is neither true nor false");
}

}  // namespace oncely
