#include "url/redact.hpp"

#include <algorithm>

#include "text/strings.hpp"

namespace oncely {
namespace {

constexpr auto npos = std::string_view::npos;

/// Returns where the next secret value starts. A value is secret if its name ends in a word for a
/// password, as in `sslpassword=` or `Pwd = `. `text` must be in lower case.
std::size_t find_secret(std::string_view text, std::size_t from) {
  for (std::size_t equals = from; (equals = text.find('=', equals)) != npos; ++equals) {
    const std::string_view before = text.substr(0, equals);
    const std::string_view name = before.substr(0, before.find_last_not_of(" \t") + 1);
    for (const std::string_view word : {"password", "passwd", "pass", "pwd", "secret"}) {
      if (name.ends_with(word)) return equals + 1;
    }
  }
  return npos;
}

}  // namespace

std::string redact(std::string_view text) {
  // Both kinds of password are looked for in the text as given. Hiding one first could remove the
  // @ or the = that shows the other.
  std::vector<std::pair<std::size_t, std::size_t>> hidden;
  // First hide values such as that of `password=`. A password may hold an unescaped &, so only an &
  // before another name=value ends it. Outside a URL's query, no & ends it.
  const std::string plain = lower(text);
  for (std::size_t at = 0; (at = find_secret(plain, at)) != npos;) {
    std::size_t end = text.find('?') < at ? text.find('&', at) : npos;
    while (end != npos && text.find('=', end) >= text.find('&', end + 1)) {
      end = text.find('&', end + 1);
    }
    hidden.emplace_back(at, std::min(end, text.size()));
  }
  const std::size_t at = text.rfind('@');
  const std::size_t scheme_end = text.find("://");
  const std::size_t colon = text.find(':', scheme_end < at ? scheme_end + 3 : 0);
  if (!text.starts_with("sqlite:") && at != npos && colon < at) hidden.emplace_back(colon + 1, at);
  // Other tools take a lone word before the @ of these URLs for a password or a token.
  for (const std::string_view scheme : {"redis", "valkey", "kube", "k8s"}) {
    if (plain.starts_with(scheme) && at != npos && scheme_end < at && colon > at) {
      hidden.emplace_back(scheme_end + 3, at);
    }
  }

  std::sort(hidden.begin(), hidden.end());
  std::string safe;
  std::size_t done = 0;
  for (const auto& [from, to] : hidden) {
    if (from > done) safe.append(text.substr(done, from - done)).append("***");
    done = std::max(done, to);
  }
  return safe.append(text.substr(done));
}

}  // namespace oncely
