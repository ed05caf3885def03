#include "protocol/wire.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "diagnostics/reporting.hpp"
#include "protocol/record_reader.hpp"
#include "text/json.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

using std::chrono::milliseconds;

constexpr std::int64_t largest_number = (std::int64_t{1} << 53) - 1;
constexpr std::size_t longest_receipt = 2048;
constexpr std::string_view too_many_nodes = "too_many_nodes";

/// Reads the members of a message, and remembers the first that is wrong. A member with a fallback
/// may be left out.
class Members {
 public:
  explicit Members(std::string_view json) {
    if (auto fields = JsonFields::parse(json)) {
      fields_ = std::move(*fields);
    } else {
      problem_ = "the body must be one JSON object";
    }
  }

  [[nodiscard]] bool has(std::string_view member) const {
    return fields_.has(member) && !fields_.is_null(member);
  }
  [[nodiscard]] bool flag(std::string_view member) const { return fields_.is_true(member); }

  /// A text that may be empty may also be left out.
  std::string text(std::string_view member, std::size_t shortest, std::size_t longest) {
    const auto value = has(member) ? fields_.text(member) : std::string();
    if (value && value->size() >= shortest && value->size() <= longest) return *value;
    reject(member, fmt::format("a string of {} to {} bytes", shortest, longest));
    return {};
  }

  std::uint64_t number(std::string_view member, std::optional<std::int64_t> fallback = {},
                       std::int64_t least = 0, std::int64_t most = largest_number) {
    return static_cast<std::uint64_t>(span(member, fallback, least, most).count());
  }

  milliseconds span(std::string_view member, std::optional<std::int64_t> fallback = {},
                    std::int64_t least = 0, std::int64_t most = largest_number) {
    const auto value = has(member) ? fields_.number(member) : fallback;
    if (value && *value >= least && *value <= most) return milliseconds(*value);
    reject(member, fmt::format("a whole number from {} to {}", least, most));
    return milliseconds(least);
  }

  NodeRange nodes() {
    const std::uint64_t first = number("first_node", {}, 0, UINT32_MAX);
    const std::uint64_t last =
        number("last_node", {}, static_cast<std::int64_t>(first), UINT32_MAX);
    return {static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(last)};
  }

  Layout layout() {
    const auto layout = Layout::parse(text("layout", 1, 1000));
    if (layout && layout->mintable()) return *layout;
    reject("layout", "a layout");
    return {};
  }

  void reject(std::string_view member, const std::string& rule) {
    if (problem_.empty()) problem_ = fmt::format("the body needs \"{}\" as {}", member, rule);
  }

  template <typename Message>
  Result<Message> result(Message message) const {
    if (problem_.empty()) return message;
    return bad_argument(problem_ + "; /openapi.json describes the request");
  }

  template <typename Message>
  std::optional<Message> if_whole(Message message) const {
    return problem_.empty() ? std::optional(std::move(message)) : std::nullopt;
  }

 private:
  JsonFields fields_;
  std::string problem_;
};

JsonWriter write_envelope(const Envelope& envelope) {
  JsonWriter json;
  json.text("nonce", envelope.nonce).number("wait_ms", envelope.wait.count());
  if (!envelope.receipt.empty()) json.text("receipt", envelope.receipt);
  if (!envelope.namespace_name.empty()) json.text("namespace", envelope.namespace_name);
  return json;
}

Envelope read_envelope(Members& members, bool needs_receipt) {
  Envelope envelope{members.text("nonce", 1, 64)};
  if (lower(envelope.nonce).find_first_not_of("0123456789abcdefghijklmnopqrstuvwxyz") !=
      std::string::npos) {
    members.reject("nonce", "ASCII letters and digits");
  }
  envelope.receipt = members.text("receipt", needs_receipt ? 1 : 0, longest_receipt);
  envelope.namespace_name = members.text("namespace", 0, 64);
  envelope.wait = std::clamp(members.span("wait_ms", Envelope::longest_wait.count()),
                             Envelope::shortest_wait, Envelope::longest_wait);
  return envelope;
}

void write_layout(JsonWriter& json, const Layout& layout) {
  json.text("layout", layout.spec()).number("epoch_ms", unix_ms(layout.epoch()));
  json.number("tick_ms", layout.tick().count()).number("time_bits", layout.time_bits());
  json.number("node_bits", layout.node_bits()).number("sequence_bits", layout.sequence_bits());
  json.number("node_shift", layout.node_shift()).number("sequence_shift", layout.sequence_shift());
}

void write_grant(JsonWriter& json, const GrantTerms& grant) {
  json.number("node", grant.node).number("from", grant.from.count);
  json.number("until", grant.until.count).flag("continued", grant.continued);
  json.number("valid_ms", grant.valid.count()).number("renew_ms", grant.renew.count());
  json.number("drift_ticks", grant.drift_ticks);
  if (grant.clock_offset) json.number("offset_ms", grant.clock_offset->count());
  write_layout(json, grant.layout);
}

GrantTerms read_grant(Members& members) {
  const std::int64_t longest = Namespace::longest_lease.count();
  GrantTerms grant;
  grant.layout = members.layout();
  const auto end = static_cast<std::int64_t>(end_tick(grant.layout).count);
  grant.node = static_cast<std::uint32_t>(members.number("node", {}, 0, grant.layout.max_node()));
  grant.from = {members.number("from", {}, 1, end)};
  grant.until = {members.number("until", {}, static_cast<std::int64_t>(grant.from.count), end)};
  grant.continued = members.flag("continued");
  grant.valid = members.span("valid_ms", {}, 0, longest);
  grant.renew = members.span("renew_ms", {}, 0, longest);
  grant.drift_ticks = members.number("drift_ticks", {}, 0, Namespace::largest_drift.count());
  if (members.has("offset_ms")) grant.clock_offset = members.span("offset_ms", {}, -largest_number);
  return grant;
}

BlockTerms read_block(Members& members) {
  const auto first = parse_number(members.text("first", 1, 19), 0, Counter::largest_ticket);
  const Block block{first.value_or(0), members.number("stride", {}, 1, Counter::largest_stride),
                    members.number("count", {}, 0, BlockRequest::largest_block)};
  if (block.count > 0 && (block.first == 0 || block.at(block.count - 1) > Counter::largest_ticket))
    members.reject("first", "a ticket");
  return {block, members.number("offset", {}, 1, Counter::largest_stride)};
}

void write_refusal(JsonWriter& json, const Refusal& refusal) {
  json.text("code", refusal.too_many_nodes ? too_many_nodes : to_string(refusal.error.code()));
  json.text("detail", refusal.error.message());
  if (refusal.revoked) json.flag("revoked", true);
  if (refusal.retry.count() > 0) json.number("retry_ms", refusal.retry.count());
  if (refusal.floor_left.count() > 0) json.number("floor_ms", refusal.floor_left.count());
}

/// A code that is not known, such as a later release's, counts as an outage and so is tried again.
ErrorCode code_named(std::string_view name) {
  if (name == too_many_nodes) return ErrorCode::no_free_node;
  if (name == "unauthorized") return ErrorCode::registry_denied;
  for (int number = 1; number < 64; ++number) {
    if (name == to_string(static_cast<ErrorCode>(number))) return static_cast<ErrorCode>(number);
  }
  return ErrorCode::registry_unavailable;
}

Refusal read_refusal(Members& members) {
  const std::string code = members.text("code", 1, 64);
  const std::string detail = members.text("detail", 0, 8192);
  std::vector<std::string> lines;
  for (const std::string_view line : split(detail, '\n')) lines.push_back(printable(line, 1000));
  return {Error(code == "unknown" ? ErrorCode::system : code_named(code), join(lines, "\n")),
          code == too_many_nodes, members.flag("revoked"),
          std::min(members.span("retry_ms", 0), Envelope::longest_wait),
          std::min<milliseconds>(members.span("floor_ms", 0), 2 * Namespace::longest_lease)};
}

}  // namespace

std::string to_json(const GrantRequest& request) {
  const Holder& self = request.self;
  JsonWriter json = write_envelope(request.envelope);
  json.number("clock_ms", unix_ms(self.clock)).text("host", self.host).number("pid", self.pid);
  if (!self.label.empty()) json.text("label", self.label);
  json.number("age_ms", request.age.count()).number("first_unused", request.first_unused.count);
  if (request.max_drift) json.number("max_drift_ms", request.max_drift->count());
  if (self.pinned) {
    json.number("first_node", self.pinned->first).number("last_node", self.pinned->last);
  }
  return json.str();
}

std::string to_json(const BlockRequest& request) {
  JsonWriter json = write_envelope(request.envelope);
  return json.text("counter", request.counter).number("count", request.count).str();
}

Result<GrantRequest> parse_grant_request(std::string_view json, bool release) {
  Members members(json);
  GrantRequest request{read_envelope(members, release)};
  request.self.clock = WallTime(members.span("clock_ms"));
  request.self.host = members.text("host", 1, 255);
  request.self.pid = static_cast<std::int64_t>(members.number("pid"));
  request.self.label = members.text("label", 0, 100);
  if (members.has("first_node") || members.has("last_node")) request.self.pinned = members.nodes();
  // A greater age would say nothing more, and might not fit in nanoseconds.
  request.age = std::min(members.span("age_ms", 0), 2 * Namespace::longest_lease);
  request.first_unused = {
      members.number("first_unused", release ? std::nullopt : std::optional(0))};
  if (members.has("max_drift_ms")) request.max_drift = members.span("max_drift_ms");
  request.release = release;
  return members.result(std::move(request));
}

Result<BlockRequest> parse_block_request(std::string_view json) {
  Members members(json);
  BlockRequest request{read_envelope(members, false), members.text("counter", 1, 64),
                       std::min(members.number("count"), BlockRequest::largest_block)};
  return members.result(std::move(request));
}

int status_of(const ServiceReply& reply) {
  if (!reply.refusal) return 200;
  if (reply.refusal->too_many_nodes) return 429;
  switch (reply.refusal->error.code()) {
    case ErrorCode::invalid_argument: return 400;
    case ErrorCode::registry_unavailable:
    case ErrorCode::no_free_node:
    case ErrorCode::not_ready: return 503;
    default: return 409;
  }
}

std::string to_json(const ServiceReply& reply, std::string_view title) {
  JsonWriter json;
  if (reply.refusal) {
    write_refusal(json.text("title", title).number("status", status_of(reply)), *reply.refusal);
  }
  if (!reply.nonce.empty()) json.text("nonce", reply.nonce);
  if (reply.grant) write_grant(json, *reply.grant);
  if (const auto& terms = reply.block) {
    json.text("first", std::to_string(terms->block.first)).number("stride", terms->block.stride);
    json.number("offset", terms->offset).number("count", terms->block.count);
  }
  if (reply.released) json.flag("released", *reply.released);
  if (!reply.receipt.empty()) json.text("receipt", reply.receipt);
  return json.str();
}

std::optional<ServiceReply> parse_reply(std::string_view json) {
  Members members(json);
  ServiceReply reply{members.text("nonce", 0, 64), members.text("receipt", 0, longest_receipt)};
  if (members.has("code")) {
    reply.refusal = read_refusal(members);
  } else if (members.has("released")) {
    reply.released = members.flag("released");
  } else if (members.has("first")) {
    reply.block = read_block(members);
  } else {
    reply.grant = read_grant(members);
  }
  return members.if_whole(std::move(reply));
}

std::string to_json(const NamespaceReply& reply) {
  const Namespace& space = reply.space;
  JsonWriter json;
  write_layout(json.text("namespace", reply.name), space.layout);
  json.number("first_node", space.nodes.first).number("last_node", space.nodes.last);
  json.number("lease_ms", space.lease.count()).number("max_drift_ms", space.max_drift.count());
  return json.text("receipt", space.identity).str();
}

std::optional<NamespaceReply> parse_namespace_reply(std::string_view json) {
  Members members(json);
  NamespaceReply reply{members.text("namespace", 1, 64), {}};
  reply.space.identity = members.text("receipt", 1, longest_receipt);
  reply.space.layout = members.layout();
  reply.space.nodes = members.nodes();
  reply.space.lease = members.span("lease_ms");
  reply.space.max_drift = members.span("max_drift_ms");
  return members.if_whole(std::move(reply));
}

}  // namespace oncely
