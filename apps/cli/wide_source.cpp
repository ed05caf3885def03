#include "cli/options.hpp"
#include "cli/sources.hpp"
#include "kinds/kinds.hpp"
#include "text/strings.hpp"

namespace oncely::cli {
namespace {

class WideSource final : public Source {
 public:
  WideSource(const WideKind& kind, std::optional<WallTime> time) : kind_(kind), time_(time) {}

  std::size_t mint(std::size_t want, const Sink& sink) override {
    if (time_) {
      kind_.mint_at(want, *time_, sink);
    } else {
      kind_.mint(want, sink);
    }
    return want;
  }

 private:
  const WideKind& kind_;
  std::optional<WallTime> time_;
};

}  // namespace

std::unique_ptr<Source> wide_source(Arguments& arguments) {
  return std::make_unique<WideSource>(*find_wide_kind(lower(arguments.operands.front())),
                                      time_option(arguments, "at", os::wall_now()));
}

}  // namespace oncely::cli
