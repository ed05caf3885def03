#pragma once

// A client and the service exchange these messages. docs/wire.md describes each member.

#include <oncely/result.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/counter.hpp"
#include "protocol/records.hpp"

namespace oncely {

/// The members that every request has.
struct Envelope {
  static constexpr std::chrono::milliseconds shortest_wait{100};
  static constexpr std::chrono::milliseconds longest_wait{5000};

  std::string nonce;
  std::string receipt{};
  std::string namespace_name{};  ///< It is empty if any namespace will do.
  std::chrono::milliseconds wait = longest_wait;
};

struct GrantRequest {
  Envelope envelope;
  Holder self{};  ///< The client's host, pid, label, wall clock and pinned nodes.
  std::chrono::milliseconds age{};
  Tick first_unused{};
  std::optional<std::chrono::milliseconds> max_drift{};
  bool release = false;  ///< The client has stopped for good, and gives its node back.
};

struct BlockRequest {
  static constexpr std::uint64_t largest_block = 10'000'000;

  Envelope envelope;
  std::string counter;
  std::uint64_t count = 0;
};

/// A grant as the service gives it. Its two times count from when the request was sent.
struct GrantTerms {
  std::uint32_t node = 0;
  Tick from;
  Tick until;
  bool continued = false;
  std::chrono::milliseconds valid{};
  std::chrono::milliseconds renew{};
  std::uint64_t drift_ticks = 0;
  Layout layout;
  std::optional<std::chrono::milliseconds> clock_offset{};
};

struct BlockTerms {
  Block block;
  std::uint64_t offset = 0;
};

struct Refusal {
  Error error;
  bool too_many_nodes = false;
  bool revoked = false;  ///< Someone else may be using the ticks of the client's last grant.
  std::chrono::milliseconds retry{};
  std::chrono::milliseconds
      floor_left{};  ///< How long until the floor passes, if that is the cause.
};

/// Exactly one of the optional members is set.
struct ServiceReply {
  std::string nonce{};
  std::string receipt{};
  std::optional<GrantTerms> grant{};
  std::optional<BlockTerms> block{};
  std::optional<bool> released{};
  std::optional<Refusal> refusal{};
};

inline constexpr std::string_view grants_route = "/v1/grants";
inline constexpr std::string_view release_route = "/v1/grants/release";
inline constexpr std::string_view blocks_route = "/v1/blocks";
inline constexpr std::string_view namespace_route = "/v1/namespace";

std::string to_json(const GrantRequest& request);
std::string to_json(const BlockRequest& request);
Result<GrantRequest> parse_grant_request(std::string_view json, bool release);
Result<BlockRequest> parse_block_request(std::string_view json);

/// Returns the HTTP status of a reply.
int status_of(const ServiceReply& reply);
/// `title` is the name of the reply's status, which a refusal repeats.
std::string to_json(const ServiceReply& reply, std::string_view title);
/// Returns nothing if `json` is no reply of an Oncely service.
std::optional<ServiceReply> parse_reply(std::string_view json);

/// The reply to `GET /v1/namespace`. A client never learns the namespace's identity, so it keeps
/// the receipt in that member.
struct NamespaceReply {
  std::string name;
  Namespace space;
};

std::string to_json(const NamespaceReply& reply);
std::optional<NamespaceReply> parse_namespace_reply(std::string_view json);

}  // namespace oncely
