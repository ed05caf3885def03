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
  friend bool operator==(const Endpoint&, const Endpoint&) = default;
};

/// Reads `HOST`, `HOST:PORT`, or either with an IPv6 address in brackets.
std::optional<Endpoint> parse_endpoint(std::string_view text, std::uint16_t default_port);

/// `scheme://[user[:password]@]host[:port][,host[:port]]...[/path][?name=value[&name=value]...]`
/// Oncely parses this form itself, because general URL parsers refuse the list of hosts.
struct Url {
  std::string scheme;
  std::string user;
  std::string password;  ///< It may also come from `password_file=FILE`.
  std::vector<Endpoint> endpoints;
  std::string path;  ///< It is empty, or begins with a slash and does not end with one.
  std::map<std::string, std::string, std::less<>> parameters;

  /// Refuses parameters other than `known` and `password_file`.
  static Result<Url> parse(std::string_view text, std::uint16_t default_port,
                           std::initializer_list<std::string_view> known);

  /// Returns an empty string if the parameter was not given.
  [[nodiscard]] std::string parameter(std::string_view name) const;
};

/// Returns the file's first line.
Result<std::string> read_password_file(const std::string& path);

/// Returns the name in `name=value`, or "" if it is no plain word and so may be part of a password.
std::string_view parameter_name(std::string_view parameter);

/// The error shows neither the password nor the parameters, since a misspelt one may hold a secret.
Error malformed_url(std::string_view url, std::string_view problem);

}  // namespace oncely
