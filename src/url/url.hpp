#pragma once

#include <oncely/result.hpp>

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace oncely {

struct Endpoint {
  std::string host;  ///< An IPv6 address has no brackets here.
  std::uint16_t port = 0;

  [[nodiscard]] std::string to_string() const;
};

/// `scheme://[user[:password]@]host[:port][,host[:port]]...[/path][?name=value[&name=value]...]`
/// General URL parsers refuse the list of hosts.
struct Url {
  std::string scheme;
  std::string user;
  std::string password;  ///< Also from `password_file=FILE`.
  std::vector<Endpoint> endpoints;
  std::string path;  ///< Empty, or with a slash first and none last.
  std::map<std::string, std::string, std::less<>> parameters;

  /// Refuses parameters other than `known` and `password_file`.
  static Result<Url> parse(std::string_view text, std::uint16_t default_port,
                           std::initializer_list<std::string_view> known);

  /// Empty if it was not given.
  [[nodiscard]] std::string parameter(std::string_view name) const;
};

/// The name in `name=value`, or nothing if it is no plain word and so may be part of a password.
std::string_view parameter_name(std::string_view parameter);

/// Shows the URL without its password, and without its parameters: a misspelt one may hold another.
Error malformed_url(std::string_view url, std::string_view problem);

}  // namespace oncely
