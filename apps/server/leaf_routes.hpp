#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/http_message.hpp"
#include "server/mint_request.hpp"

namespace oncely::server {

/// Answers the two routes of Meituan's Leaf on one connection: /api/segment/get/{key} with a
/// ticket, and /api/snowflake/get/{key} with a Snowflake ID.
class LeafRoutes {
 public:
  LeafRoutes(MintRequest& minting, Tally& tally) : minting_(minting), tally_(tally) {}

  [[nodiscard]] static bool has(std::string_view path);

  /// Starts the MintRequest for a path that `has` accepts, or returns the reply that refuses it.
  std::optional<HttpReply> start(std::string_view path);

  /// Returns the reply once the MintRequest is finished.
  HttpReply finish(const HttpRequest& request);

 private:
  HttpReply failure(const Error& error);
  [[nodiscard]] LeafCounts& counts() const;

  MintRequest& minting_;
  Tally& tally_;
  bool segment_ = false;
  std::string tag_;
};

}  // namespace oncely::server
