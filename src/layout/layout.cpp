#include <oncely/layout.hpp>

#include <algorithm>
#include <functional>

#include "diagnostics/reporting.hpp"
#include "layout/tick.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

constexpr std::uint64_t low_bits(int count) noexcept { return (std::uint64_t{1} << count) - 1; }

Error does_not_fit(const std::string& field, std::uint32_t value, int bits) {
  return bad_argument(field + ' ' + std::to_string(value) + " does not fit the layout's " +
                      std::to_string(bits) + ' ' + field + " bits; the largest is " +
                      std::to_string(low_bits(bits)));
}

}  // namespace

std::vector<Layout::Field> Layout::fields() const {
  std::vector<Field> fields{
      {"time", time_bits_, time_shift()},
      {node_bits_ > 0 ? "sequence" : "hash", sequence_bits_, sequence_shift()}};
  if (split_ != Split::none) {
    const bool datacenters = split_ == Split::datacenter_worker;
    const int low = node_bits_ - split_high_bits_;
    fields.push_back({datacenters ? "datacenter" : "worker", split_high_bits_, node_shift() + low});
    fields.push_back({datacenters ? "worker" : "process", low, node_shift()});
  } else if (node_bits_ > 0) {
    fields.push_back({"node", node_bits_, node_shift()});
  }
  std::ranges::sort(fields, std::greater(), &Field::shift);
  return fields;
}

Result<Layout> Layout::with_datacenter_bits(int bits) const {
  if (bits < 1 || bits >= node_bits_) {
    return bad_argument(
        std::to_string(bits) +
        " datacenter bits do not fit: they must be at least 1 and leave a worker bit "
        "of the layout's " +
        std::to_string(node_bits_) + " node bits");
  }
  Layout split = *this;
  split.split_ = Split::datacenter_worker;
  split.split_high_bits_ = bits;
  return split;
}

bool Layout::same_bits(const Layout& other) const noexcept {
  Layout renamed = other;
  renamed.split_ = split_;
  renamed.split_high_bits_ = split_high_bits_;
  return renamed == *this;
}

WallTime Layout::end() const noexcept { return start_of(*this, end_tick(*this)); }

double Layout::lifetime_used(WallTime now) const noexcept {
  using Span = std::chrono::duration<double>;
  return Span(std::clamp(now, epoch_, end()) - epoch_) / Span(end() - epoch_);
}

Result<Parts> Layout::try_decompose(Id id) const {
  if (!holds(*this, id)) {
    return Error(ErrorCode::invalid_id, "the number has more than the " +
                                            std::to_string(bits_of(*this)) + " bits of layout " +
                                            name() + "; it comes from another layout, or is no ID");
  }
  const auto field = [id](int shift, int bits) {
    return static_cast<std::uint32_t>((id.value() >> shift) & low_bits(bits));
  };
  return Parts(start_of(*this, tick_of(*this, id)), field(node_shift(), node_bits_),
               field(sequence_shift(), sequence_bits_));
}

Result<Id> Layout::try_compose(const Parts& parts) const {
  const WallTime limit = start_of(*this, Tick{low_bits(time_bits_) + 1});
  if (parts.time() < epoch_ || parts.time() >= limit) {
    return bad_argument(format_time(parts.time()) + " is outside the layout's time, from " +
                        format_time(epoch_) + " until " + format_time(limit));
  }
  if (parts.node() > max_node()) return does_not_fit("node", parts.node(), node_bits_);
  if (parts.sequence() > low_bits(sequence_bits_)) {
    return does_not_fit("sequence", parts.sequence(), sequence_bits_);
  }
  return Id(tick_at(*this, parts.time()).count << time_shift() |
            std::uint64_t{parts.node()} << node_shift() |
            std::uint64_t{parts.sequence()} << sequence_shift());
}

Range<Id> Layout::range(WallTime from, WallTime to,
                        std::chrono::milliseconds slack) const noexcept {
  const Range<Id> nothing(Id(1), Id(0));
  if (to < from || !sorts_by_time()) return nothing;
  // The times are clamped first, so that WallTime::min() and max() can stand for open ends.
  constexpr std::chrono::milliseconds far(std::int64_t{1} << 61);
  slack = std::clamp(slack, std::chrono::milliseconds(0), far);
  const WallTime limit = start_of(*this, Tick{low_bits(time_bits_) + 1});
  from = std::max(std::clamp(from, WallTime(-far), WallTime(far)) - slack, epoch_);
  to = std::min(std::clamp(to, WallTime(-far), WallTime(far)) + slack, limit);
  if (to <= from) return nothing;
  const Tick last = tick_at(*this, to - std::chrono::milliseconds(1));
  return {Id(tick_at(*this, from).count << time_shift()),
          Id(last.count << time_shift() | low_bits(time_shift()))};
}

}  // namespace oncely
