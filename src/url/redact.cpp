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

/// Returns what stands in a URL where a port should, if that is no number. It may be a password
/// whose @ was forgotten.
std::vector<std::string_view> false_ports(std::string_view url, std::size_t hosts) {
  std::vector<std::string_view> found;
  for (const std::string_view host :
       split(url.substr(hosts, url.find_first_of("/?;", hosts) - hosts), ',')) {
    const std::size_t colon = host.find(':', host.starts_with('[') ? host.find(']') : 0);
    if (colon != npos && host.find_first_not_of("0123456789", colon + 1) != npos) {
      found.push_back(host.substr(colon + 1));
    }
  }
  return found;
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
  // A program's own scheme may give these parts another meaning, so they are hidden only in ours.
  const auto has_scheme = [&](std::initializer_list<std::string_view> stems) {
    return scheme_end != npos && std::ranges::any_of(stems, [&](std::string_view stem) {
             return plain.starts_with(stem);
           });
  };
  const bool lone_word_is_secret = has_scheme({"redis", "valkey", "kube", "k8s"});
  if (lone_word_is_secret && at != npos && scheme_end < at && colon > at) {
    hidden.emplace_back(scheme_end + 3, at);
  }
  if (at == npos &&
      (lone_word_is_secret || has_scheme({"etcd", "zookeeper", "postgres", "mysql", "oncely"}))) {
    for (const std::string_view port : false_ports(text, scheme_end + 3)) {
      const auto from = static_cast<std::size_t>(port.data() - text.data());
      hidden.emplace_back(from, from + port.size());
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
