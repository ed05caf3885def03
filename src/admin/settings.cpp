#include "admin/settings.hpp"

#include "diagnostics/try.hpp"
#include "options/values.hpp"
#include "protocol/counter.hpp"

namespace oncely {
namespace {

template <typename Member, typename Value>
Result<void> assign(Member& member, const Result<Value>& parsed) {
  member = static_cast<decltype(std::optional(member))::value_type>(TRY(parsed));
  return {};
}

}  // namespace

Result<void> set_setting(NamespaceSettings& settings, std::string_view name, std::string_view text,
                         WallTime now) {
  if (name == "layout") return assign(settings.layout, Layout::parse(text));
  if (name == "lease") return assign(settings.lease, parse_duration(text));
  if (name == "max-drift") return assign(settings.max_drift, parse_duration(text));
  if (name == "nodes") return assign(settings.nodes, parse_nodes(text));
  if (name == "datacenter")
    return assign(settings.datacenter, parse_whole_number(text, 0, UINT32_MAX));
  if (name == "datacenter-bits")
    return assign(settings.datacenter_bits, parse_whole_number(text, 1, 23));
  if (name == "not-before") return assign(settings.not_before, parse_time(text, now));
  if (name == "after-id") return assign(settings.after_id, Id::parse(text));
  if (name == "force") return assign(settings.force, parse_switch(text));
  return bad_argument("a namespace has no such setting; see `oncely registry init --help`");
}

Result<void> set_setting(CounterSettings& settings, std::string_view name, std::string_view text,
                         WallTime /*now*/) {
  const auto up_to = [text](std::uint64_t most) { return parse_whole_number(text, 1, most); };
  if (name == "start") return assign(settings.start, up_to(Counter::largest_ticket));
  if (name == "stride") return assign(settings.stride, up_to(Counter::largest_stride));
  if (name == "offset") return assign(settings.offset, up_to(Counter::largest_stride));
  if (name == "max-rate")
    return assign(settings.max_rate, parse_whole_number(text, 0, Ceiling::largest_rate));
  return bad_argument("a counter has no such setting; see `oncely counter init --help`");
}

}  // namespace oncely
