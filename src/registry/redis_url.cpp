#include "registry/redis_url.hpp"

#include "diagnostics/try.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

Result<std::optional<Tls>> tls_in(const Url& url, std::string_view text) {
  Tls tls{url.parameter("ca"), url.parameter("cert"), url.parameter("key")};
  std::string checking = lower(url.parameter("ssl_cert_reqs"));
  if (const std::string scheme = url.scheme.substr(0, url.scheme.find('+'));
      scheme != "rediss" && scheme != "valkeys") {
    if ((tls.ca + tls.certificate + tls.key + checking).empty()) return std::optional<Tls>();
    return malformed_url(text, "ca, cert, key and ssl_cert_reqs need TLS, so begin it with rediss");
  }
  if (checking.starts_with("cert_")) checking.erase(0, 5);
  tls.verify = checking != "none";
  if (tls.verify && !checking.empty() && checking != "required") {
    return malformed_url(text, "ssl_cert_reqs must be required or none");
  }
  return std::optional(tls);
}

}  // namespace

Result<RedisUrl> RedisUrl::parse(std::string_view text) {
  const bool sentinel = text.substr(0, text.find(':')).ends_with("+sentinel");
  const Url url = TRY(Url::parse(text, sentinel ? 26379 : 6379,
                                 {"ca", "cert", "key", "ssl_cert_reqs", "db", "prefix", "replicas",
                                  "sentinel_user", "sentinel_password", "sentinel_password_file"}));
  if (!url.user.empty() && url.password.empty() && !url.parameters.contains("password_file")) {
    return malformed_url(
        text,
        "its login has no password; write redis://:PASSWORD@HOST or redis://USER:PASSWORD@HOST");
  }
  RedisUrl parsed{
      .endpoints = url.endpoints,
      .master = "",
      .login = {url.user, url.password},
      .sentinel_login = {url.parameter("sentinel_user"), url.parameter("sentinel_password")},
      .tls = TRY(tls_in(url, text)),
      .key_prefix = url.parameter("prefix")};
  if (const std::string file = url.parameter("sentinel_password_file"); !file.empty()) {
    parsed.sentinel_login.password = TRY(read_password_file(file));
  }

  std::string path = url.path.empty() ? "" : url.path.substr(1);
  if (sentinel) {
    parsed.master = path.substr(0, path.find('/'));
    path.erase(0, parsed.master.size() + 1);
    if (parsed.master.empty()) {
      return malformed_url(text, "it must name the master, as in redis+sentinel://HOST/mymaster");
    }
  } else if (!parsed.sentinel_login.user.empty() || !parsed.sentinel_login.password.empty()) {
    return malformed_url(text, "a sentinel's login needs redis+sentinel://HOST/MASTER");
  }
  // A database that was silently ignored would be a separate ID space.
  const std::string named = url.parameter("db");
  const auto database = parse_number(!path.empty() ? path : !named.empty() ? named : "0", 0, 65535);
  if (!database || (!path.empty() && !named.empty() && path != named)) {
    return malformed_url(text, "give the database once, as a number such as /0");
  }
  parsed.database = *database;
  if (url.parameters.contains("replicas")) {
    const auto replicas = parse_number(url.parameter("replicas"), 0, 100);
    if (!replicas) return malformed_url(text, "replicas must be a number from 0 to 100");
    parsed.replicas = *replicas;
  }
  if (parsed.key_prefix.find_first_of("{}") != std::string::npos) {
    return malformed_url(text, "the prefix must have no { or }, which choose a Cluster's slot");
  }
  return parsed;
}

}  // namespace oncely
