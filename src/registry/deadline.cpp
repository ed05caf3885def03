#include <oncely/registry.hpp>

#include <algorithm>

#include "os/clocks.hpp"

namespace oncely {

using std::chrono::milliseconds;

Deadline::Deadline(milliseconds span, std::function<bool()> give_up)
    : at_(os::boot_now().time_since_epoch() + span), give_up_(std::move(give_up)) {}

milliseconds Deadline::left() const {
  return give_up_ && give_up_() ? milliseconds(0) : os::time_left(BootTime(at_));
}

milliseconds Deadline::slice() const { return std::min(left(), milliseconds(50)); }

Deadline Deadline::share(std::size_t attempts) const {
  return Deadline(left() / std::max(static_cast<std::int64_t>(attempts), std::int64_t{1}),
                  give_up_);
}

}  // namespace oncely
