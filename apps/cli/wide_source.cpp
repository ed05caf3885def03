#include "cli/options.hpp"
#include "cli/sources.hpp"

namespace oncely::cli {
namespace {

class WideSource final : public Source {
 public:
  WideSource(const Kind& kind, const Arguments& arguments)
      : kind_(kind), time_(time_option(arguments, "at", os::wall_now())) {
    if (!kind.parameter) return;
    argument_ = arguments.text(kind.parameter->name).value_or("");
    const std::string if_missing(kind.parameter->if_missing);
    if (argument_.empty() && !if_missing.empty()) wrong_usage(if_missing);
  }

  std::size_t mint(std::size_t want, const Sink& sink) override {
    kind_.mint(want, {time_, argument_}, sink);
    return want;
  }

 private:
  const Kind& kind_;
  std::optional<WallTime> time_;
  std::string argument_;
};

}  // namespace

std::unique_ptr<Source> wide_source(const Kind& kind, Arguments& arguments) {
  return std::make_unique<WideSource>(kind, arguments);
}

}  // namespace oncely::cli
