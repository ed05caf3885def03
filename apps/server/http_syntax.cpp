#include "server/http_syntax.hpp"

#include "text/strings.hpp"

namespace oncely::server {

std::string_view take_item(std::string_view& list, char separator) {
  std::size_t end = 0;
  for (bool quoted = false; end < list.size() && (quoted || list[end] != separator); ++end) {
    if (list[end] == '"') quoted = !quoted;
    if (quoted && list[end] == '\\') ++end;
  }
  const std::string_view item = list.substr(0, end);
  list.remove_prefix(std::min(end + 1, list.size()));
  return trim(item);
}

bool expects_continue(std::string_view value) {
  while (!value.empty()) {
    if (same_word(take_item(value, ','), "100-continue")) return true;
  }
  return false;
}

bool to_origin_form(std::string& target) {
  const std::string_view url = target;
  const std::size_t colon = url.find("://");
  const std::string_view scheme = url.substr(0, colon);
  if (colon == std::string_view::npos ||
      !(same_word(scheme, "http") || same_word(scheme, "https"))) {
    return true;
  }
  const std::string_view rest = url.substr(colon + 3);
  const std::string_view authority = rest.substr(0, rest.find_first_of("/?#"));
  if (authority.empty() || authority.starts_with(':') ||
      authority.find('@') != std::string_view::npos) {
    return false;
  }
  target.erase(0, colon + 3 + authority.size());
  if (!target.starts_with('/')) target.insert(0, 1, '/');
  return true;
}

}  // namespace oncely::server
