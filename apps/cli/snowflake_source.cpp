#include <oncely/snowflake_pool.hpp>

#include <array>
#include <thread>

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"
#include "cli/sources.hpp"

namespace oncely::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

class SnowflakeSource {
 public:
  SnowflakeSource(SnowflakePool pool, const SnowflakeOptions& options, NumberText text)
      : text_(text),
        pool_(std::move(pool)),
        max_wait_(options.max_wait),
        // Right after a claim, nine tenths of the lease are left.
        outage_limit_(options.start_timeout.value_or(
            pool_.generators().back().stats().lease_left * 10 / 9 + 15s)),
        stretches_(!options.start_timeout) {}

  std::size_t mint(std::size_t want, const IdSink& sink) {
    const Filled filled = pool_.try_fill(std::span(batch_).first(want));
    write_each(std::span(batch_).first(filled.count), sink, text_);
    if (filled.count == 0) {
      wait_out(filled.error.value(), pool_.layout());
      return 0;
    }
    if (std::exchange(said_paused_, false)) note("minting has resumed");
    refused_since_.reset();
    longest_floor_ = {};
    return filled.count;
  }

 private:
  /// Sleeps a little if the refusal is worth waiting out, and throws it if it is not.
  void wait_out(const Error& refusal, const Layout& layout) {
    if (!refused_since_) refused_since_ = Clock::now();
    const auto waited =
        std::chrono::floor<std::chrono::milliseconds>(Clock::now() - *refused_since_);
    const auto wait = refusal.retry_after().value_or(20ms);
    if (refusal.code() == ErrorCode::clock_drift) {
      // A wait of up to one tick only means that the tick has no IDs left, and is always made. A
      // longer wait means that the clock stepped back.
      if (wait > layout.tick() && waited + wait > max_wait_) refusal.raise();
    } else {
      // With this code, only a refusal that waits for a floor says how long it will last.
      const bool floor = refusal.code() == ErrorCode::no_free_node && refusal.retry_after();
      if (floor && stretches_) longest_floor_ = std::max(longest_floor_, wait);
      const auto limit = outage_limit_ + 3 * longest_floor_;
      if (refusal.code() == ErrorCode::exhausted || waited > limit) refusal.raise();
      if ((floor || !refusal.retry_after()) && !std::exchange(said_paused_, true)) {
        note(refusal.message());
      }
    }
    if (wait > 1ms) flush_output();
    std::this_thread::sleep_for(std::min<std::chrono::microseconds>(wait - 750us, 50ms));
  }

  NumberText text_;
  SnowflakePool pool_;
  std::array<Id, largest_batch> batch_{};
  std::chrono::milliseconds max_wait_{};
  std::chrono::milliseconds outage_limit_{};
  // Whether the limit grows, to cover the waits after up to three failovers in a row.
  bool stretches_ = false;
  std::chrono::milliseconds longest_floor_{};
  std::optional<Clock::time_point> refused_since_;
  bool said_paused_ = false;
};

}  // namespace

Source snowflake_source(Arguments& arguments, NumberText text) {
  SnowflakeOptions options = snowflake_options(arguments);
  options.on_event = note_event;
  options.cancelled = stop_requested;
  const std::uint64_t count =
      arguments.number("generators", 1, SnowflakePool::most_nodes).value_or(1);
  require_nodes_for(count, options);
  SnowflakePool pool = SnowflakePool::open(registry_url(arguments), count, options);
  return std::bind_front(&SnowflakeSource::mint,
                         std::make_shared<SnowflakeSource>(std::move(pool), options, text));
}

}  // namespace oncely::cli
