#include "cli/tracer.hpp"

#include "cli/options.hpp"
#include "diagnostics/try.hpp"
#include "os/clocks.hpp"

namespace oncely::cli {

Trace Tracer::trace(const Origin& origin, std::uint64_t arrival) {
  if (!registry_) return Trace::failed(registry_.error());
  const Answer* known = answer_for(origin.node);
  if (known != nullptr &&
      (known->arrival == arrival || known->history.settles(origin, os::wall_now()))) {
    return known->history.trace(origin);
  }
  if (failure_ && os::boot_now() < retry_at_) return Trace::failed(*failure_);
  if (const auto done = read(origin.node, arrival); !done) {
    note_failure(done.error());
    return Trace::failed(done.error());
  }
  return answer_for(origin.node)->history.trace(origin);
}

void Tracer::note_failure(const Error& failure) {
  failure_ = failure;
  retry_at_ = os::boot_now() + std::chrono::seconds(30);
}

const Tracer::Answer* Tracer::answer_for(std::uint32_t node) const {
  if (const auto found = by_node_.find(node); found != by_node_.end()) return &found->second;
  return every_node_ ? &*every_node_ : nullptr;
}

Result<void> Tracer::read(std::uint32_t node, std::uint64_t arrival) {
  // A few IDs should not cost a read of the whole history, nor a table one read for each node.
  constexpr std::size_t most_read_singly = 64;
  ++reads_;
  if (by_node_.size() < most_read_singly || by_node_.contains(node)) {
    by_node_[node] = {TRY(read_history(**registry_, {&node, 1}, Deadline(timeout_))), arrival};
  } else {
    every_node_ = {TRY(read_history(**registry_, {}, Deadline(timeout_))), arrival};
    by_node_.clear();
  }
  return {};
}

LayoutAndTracer choose_layout_and_tracer(Arguments& arguments) {
  LayoutAndTracer chosen;
  if (names_registry(arguments)) {
    chosen.tracer.emplace(without_throwing([&arguments]() -> Result<std::unique_ptr<Registry>> {
                            return chosen_registry(arguments);
                          }),
                          registry_timeout(arguments));
  }
  // With --layout, the registry serves only to name holders, so no failure of it stops decoding.
  if (arguments.has_flag("layout")) {
    chosen.layout = arguments.get("layout", Layout::parse).value();
    return chosen;
  }
  const auto [layout, outage] = chosen_layout(arguments);
  chosen.layout = layout;
  if (chosen.tracer && outage) chosen.tracer->note_failure(*outage);
  return chosen;
}

}  // namespace oncely::cli
