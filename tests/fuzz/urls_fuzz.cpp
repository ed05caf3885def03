#include <fmt/core.h>

#include "registry/url_mistakes.hpp"
#include "target.hpp"
#include "url/percent.hpp"
#include "url/redact.hpp"
#include "url/url.hpp"

namespace oncely::fuzz {
namespace {

constexpr auto npos = std::string_view::npos;

std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : text) result += fmt::format("%{:02X}", static_cast<std::uint8_t>(c));
  return result;
}

void check_round_trip(std::string_view text) {
  const auto url = Url::parse(text, 2379, {"ca"});
  if (!url) return;
  std::string written = "etcd://" + escaped(url->user) + ':' + escaped(url->password);
  char before = '@';
  for (const Endpoint& endpoint : url->endpoints) {
    require(!endpoint.host.empty() && endpoint.port != 0, "an endpoint is whole");
    written += before + endpoint.to_string();
    before = ',';
  }
  if (!url->path.empty()) written += '/' + escaped(url->path.substr(1));
  const auto again = Url::parse(written + "?ca=" + escaped(url->parameter("ca")), 1, {"ca"});
  require(again && again->user == url->user && again->password == url->password &&
              again->path == url->path && again->parameter("ca") == url->parameter("ca") &&
              again->endpoints.size() == url->endpoints.size() &&
              again->endpoints.back().to_string() == url->endpoints.back().to_string(),
          "a URL reads back from its parts");
}

void check_hidden(const std::string& url) {
  require(redact(url).find("SECRET") == npos, "redaction hides the whole password");
  if (const auto parsed = Url::parse(url, 2379, {"password"}); !parsed) {
    require(parsed.error().message().find("SECRET") == npos, "an error never shows a password");
  }
  if (const auto path = check_url_path(url); !path) {
    require(path.error().message().find("SECRET") == npos,
            "advice on a path never shows a password");
  }
  require(unknown_scheme("jdbc:" + url).message().find("SECRET") == npos,
          "advice on a scheme never shows a password");
}

void check(std::string_view text) {
  // That parameter would open a file of the fuzzer's choosing.
  if (text.find("password_file") != npos) return;
  check_round_trip(text);
  static_cast<void>(check_url_path(text));
  static_cast<void>(unknown_scheme(text));
  if (text.find('\0') == npos) {
    require(percent_decode(percent_encode(text)) == text, "an escaped path reads back");
  }
  // The input as the middle of a password, which its owner did not escape.
  const std::string password = "SECRET" + std::string(text) + "SECRET";
  check_hidden("etcd://user:" + password + "@db1:2379/ids");
  // What follows `&name=` is another parameter, by any reading.
  if (text.find('=', text.find('&')) == npos) check_hidden("mysql://db1/ids?password=" + password);
}

const Target target("urls", check,
                    {"etcd://a:1,[::1]:2379/x/y/?ca=%2Fca.pem", "mysql://me:p%40ss@db/ids", "a/b?c",
                     "@:", "://", "&&", "password=", "?Password=a&b=c", "etcd://a:1/x,b:2/x",
                     "mysql2://a;Pwd=b"});

}  // namespace
}  // namespace oncely::fuzz
