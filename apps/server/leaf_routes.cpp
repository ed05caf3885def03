#include "server/leaf_routes.hpp"

#include <fmt/core.h>
#include <openssl/sha.h>

#include <array>

#include "diagnostics/reporting.hpp"
#include "registry/registry.hpp"
#include "text/strings.hpp"
#include "url/percent.hpp"

namespace oncely::server {
namespace {

constexpr std::string_view segment_route = "/api/segment/get/";
constexpr std::string_view snowflake_route = "/api/snowflake/get/";

/// Returns the key as the path has it, or "" unless the path is `route` and then one key. A slash
/// may follow the key.
std::string_view key_in(std::string_view path, std::string_view route) {
  if (!path.starts_with(route)) return {};
  path.remove_prefix(route.size());
  if (path.ends_with('/')) path.remove_suffix(1);
  return path.find('/') == std::string_view::npos ? path : std::string_view();
}

/// Leaf allows any text as a tag. A tag that cannot be a counter's name stands for a name made from
/// its hash. Deployed counters have those names, so the rule must never change.
std::string counter_for(const std::string& tag) {
  if (check_name("counter", tag)) return tag;
  std::array<std::uint8_t, SHA256_DIGEST_LENGTH> digest{};
  if (SHA256(reinterpret_cast<const std::uint8_t*>(tag.data()), tag.size(), digest.data()) ==
      nullptr) {
    Error::fixed(ErrorCode::system, "OpenSSL has no SHA-256; check its configuration").raise();
  }
  return "leaf-" + to_hex(std::span(digest).first(16));
}

/// The usual advice for a missing counter starts it at 1, which would repeat Leaf's IDs.
std::string unknown_tag(const std::string& tag) {
  return fmt::format(
      "the tag {} has no counter; create it with: oncely counter init {} --start N\n"
      "  N must be above every ID given out for the tag, and every ID that Leaf can still give out",
      in_quotes(tag), counter_for(tag));
}

}  // namespace

bool LeafRoutes::has(std::string_view path) {
  return !key_in(path, segment_route).empty() || !key_in(path, snowflake_route).empty();
}

std::optional<HttpReply> LeafRoutes::start(std::string_view path) {
  const std::string_view key = key_in(path, segment_route);
  segment_ = !key.empty();
  std::string counter;
  if (segment_) {
    auto tag = percent_decode(key);
    if (!tag) {
      return failure(bad_argument("the key " + in_quotes(key) +
                                  " is badly percent-encoded; write a % as %25"));
    }
    tag_ = std::move(*tag);
    counter = counter_for(tag_);
  }
  const std::array arguments{KindArgument{"", counter}};
  const auto started =
      minting_.start(segment_ ? "ticket" : "snowflake", "1", arguments, MintRequest::Style::lines);
  if (!started) return failure(started.error());
  return std::nullopt;
}

HttpReply LeafRoutes::finish(const HttpRequest& request) {
  if (const auto& error = minting_.error()) return failure(*error);
  counts().answered.add();
  // A bare number is JSON too, and a client that asks for JSON may refuse any other type.
  return {200, request.accept.puts_json_first() ? "application/json" : plain_text,
          std::string(trim(minting_.text()))};
}

HttpReply LeafRoutes::failure(const Error& error) {
  counts().failed.add();
  const bool missing = error.code() == ErrorCode::counter_missing;
  return problem(500, to_string(error.code()),
                 missing ? unknown_tag(tag_) : std::string(error.message()));
}

LeafCounts& LeafRoutes::counts() const {
  return segment_ ? tally_.leaf_segment : tally_.leaf_snowflake;
}

}  // namespace oncely::server
