// The source of a generator that talks to its registry itself.

#include "diagnostics/reporting.hpp"
#include "namespaces/host_marks.hpp"
#include "snowflake/claim_queue.hpp"
#include "snowflake/grant_source.hpp"
#include "snowflake/predecessors.hpp"
#include "snowflake/search_start.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr auto recording_time = 1000ms;
constexpr std::uint64_t writes_between_space_checks = 30;

class RegistrySource final : public GrantSource {
 public:
  RegistrySource(Context context, std::shared_ptr<Registry> registry)
      : config_(context.config),
        give_up_(std::move(context.give_up)),
        registry_(
            config_.host_marks.empty()
                ? std::move(registry)
                : with_host_marks(std::move(registry), config_.host_marks, config_.space.layout)),
        lease_(with_own_start(lease_config(config_))),
        predecessors_(config_.options.history),
        queue_(config_.address, config_.start_timeout / 2) {}

  Actions wake() override {
    const auto later = lease_.status().claims == 0 ? queue_.enter() : std::nullopt;
    if (later) return {{}, {}, Sleep{*later}, {}};
    return step(Wake{});
  }

  Actions seal(Lease::Sealed sealed) override { return step(sealed); }

  Actions call() override {
    // Once a node is held, a call that hangs must leave time for another before the lease ends.
    auto timeout = config_.options.registry_timeout;
    if (lease_.status().claims > 0) timeout = std::min(timeout, lease_.space().lease / 3);
    if (const auto* read = std::get_if<Read>(&next_)) {
      return step(without_throwing([&] { return registry_->read(*read, deadline(timeout)); }));
    }
    return step(without_throwing(
        [&] { return registry_->cas(std::get<Write>(next_), deadline(timeout)); }));
  }

  /// On `local`, a generator continues in a new namespace if its own has been deleted.
  void follow_namespace(std::vector<Event>& events) override {
    const auto& trouble = lease_.status().trouble;
    if (config_.host_marks.empty() || !trouble ||
        (trouble->code() != ErrorCode::namespace_missing &&
         trouble->code() != ErrorCode::namespace_mismatch)) {
      return;
    }
    const auto space =
        without_throwing([this] { return successor_namespace(*registry_, config_); });
    if (!space) return;
    lease_.join(*space);
    events = {{EventKind::node_lost,
               Severity::warning,
               config_.address.location.describe() + " was deleted; claiming a node in the new one",
               {}}};
  }

  std::vector<Event> do_chores(bool closing) override {
    std::vector<Event> events = record_predecessors(closing);
    if (!std::holds_alternative<Stop>(next_)) watch_space(events);
    if (std::holds_alternative<Sleep>(next_) && !closing) queue_.leave();
    return events;
  }

  [[nodiscard]] const Lease::Status& status() const override { return lease_.status(); }
  [[nodiscard]] std::optional<double> space_used() const override { return space_used_; }

 private:
  Lease::Config with_own_start(Lease::Config lease) {
    start_.emplace(config_.address.sharing_key, lease.self.pinned.value_or(lease.space.nodes),
                   lease.first_probe);
    lease.first_probe = start_->offset();
    return lease;
  }

  Actions step(const Lease::Input& input) {
    Lease::Actions done = lease_.step(input, config_.clock().now());
    if (done.open && start_) start_->note_claim(done.open->node);
    if (done.open && done.replaced) predecessors_.add(done.open->node, std::move(*done.replaced));
    next_ = done.next;
    return actions_from(done);
  }

  void watch_space(std::vector<Event>& events) {
    const std::uint64_t writes = lease_.status().claims + lease_.status().renewals;
    if (writes < next_space_check_) return;
    next_space_check_ = writes + writes_between_space_checks;
    // This call only serves operators, so its failure must not end the renewals.
    const auto answer = without_throwing([this]() -> Result<std::optional<Usage>> {
      return registry_->usage(deadline(std::min<milliseconds>(lease_.space().lease / 3, 1s)));
    });
    const std::optional<Usage> usage = answer ? *answer : std::nullopt;
    if (!usage) return;
    space_used_ = usage->share;
    if (usage->finding.severity < Severity::warning) return;
    events.push_back({EventKind::registry_filling,
                      Severity::warning,
                      usage->finding.message + "; " + usage->finding.advice,
                      {}});
  }

  /// The history gets only time that the lease does not need: half of the pause after an
  /// acknowledged write, or what is left of `close`'s time after the release.
  std::vector<Event> record_predecessors(bool closing) {
    if (predecessors_.empty()) return {};
    const bool stopping = std::holds_alternative<Stop>(next_);
    milliseconds span = recording_time;
    if (!stopping) {
      const auto* sleep = std::get_if<Sleep>(&next_);
      const Lease::Status& lease = lease_.status();
      const std::uint64_t writes = lease.claims + lease.renewals;
      if (sleep == nullptr || lease.trouble || writes < next_recording_ || closing) return {};
      next_recording_ = writes + 1;
      span = std::min(span,
                      std::chrono::floor<milliseconds>(sleep->until - config_.clock().boot()) / 2);
    }
    return predecessors_.record(*registry_, lease_.space(), deadline(span), stopping);
  }

  [[nodiscard]] Deadline deadline(milliseconds span) const { return Deadline(span, give_up_); }

  const SnowflakeConfig& config_;
  const std::function<bool()> give_up_;
  std::shared_ptr<Registry> registry_;
  std::optional<SearchStart> start_;
  Lease lease_;
  decltype(Lease::Actions::next) next_;
  std::uint64_t next_space_check_ = 1;  // It is counted in acknowledged writes.
  std::uint64_t next_recording_ = 1;    // So is this.
  Predecessors predecessors_;
  ClaimQueue queue_;
  std::optional<double> space_used_;
};

}  // namespace

std::unique_ptr<GrantSource> registry_source(GrantSource::Context context,
                                             std::shared_ptr<Registry> registry) {
  return std::make_unique<RegistrySource>(std::move(context), std::move(registry));
}

}  // namespace oncely
