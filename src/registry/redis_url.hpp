#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "registry/curl_transfer.hpp"
#include "url/url.hpp"

namespace oncely {

struct RedisLogin {
  std::string user;
  std::string password;  ///< If it is empty, no login is sent.
};

/// Holds what a URL of Redis or Valkey says.
struct RedisUrl {
  std::vector<Endpoint> endpoints;
  std::string master;  ///< The name that Sentinel has for the master. It is empty without Sentinel.
  RedisLogin login;
  RedisLogin sentinel_login;
  std::optional<Tls> tls;
  std::uint64_t database = 0;
  std::uint64_t replicas = 0;  ///< How many replicas must acknowledge each write.
  std::string key_prefix;

  static Result<RedisUrl> parse(std::string_view text);
};

}  // namespace oncely
