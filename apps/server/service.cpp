#include "server/service.hpp"

#include <oncely/version.hpp>

#include <openssl/crypto.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "os/clocks.hpp"
#include "os/host.hpp"
#include "server/limits.hpp"
#include "server/log.hpp"
#include "text/json.hpp"

namespace oncely::server {
namespace {

std::string to_json(const SnowflakeStats& stats) {
  JsonWriter json;
  json.flag("ready", stats.ready);
  if (stats.node) json.number("node", *stats.node);
  json.number("lease_left_ms", stats.lease_left.count()).number("drift_ms", stats.drift.count());
  json.number("borrowed_ms", stats.borrowed.count()).number("lifetime_used", stats.lifetime_used);
  json.number("renewals", stats.renewals).number("registry_failures", stats.registry_failures);
  if (stats.clock_offset) json.number("clock_offset_ms", stats.clock_offset->count());
  if (stats.trouble) json.text("trouble", stats.trouble->message());
  return json.str();
}

SnowflakePool open_pool(const Config& config, EventHandler on_event) {
  SnowflakeOptions options = config.snowflake;
  options.on_event = std::move(on_event);
  options.cancelled = config.stop_requested;
  return SnowflakePool::open(config.registry.value_or("local"), config.threads, options);
}

}  // namespace

Service::Service(const Config& settings, bool exposed, std::size_t connection_limit)
    : config(settings),
      most_connections(connection_limit),
      registry_thread(settings, settings.registry.value_or("local")),
      tracing_thread(
          open_registry(settings.registry.value_or("local"), settings.snowflake.namespace_name)
              .value()),
      grant_threads(settings, exposed, [this](const Event& event) { hear(event, "client_"); }),
      pool(open_pool(settings, [this](const Event& event) { hear(event, ""); })) {
  const std::size_t share =
      std::max(limits::all_unread_replies / config.threads, limits::unread_replies_of_a_thread);
  for (Snowflake& generator : pool.generators()) threads.emplace_back(generator, share);
}

void Service::hear(const Event& event, std::string_view prefix) {
  if (event.kind == EventKind::rolled_back && event.severity == Severity::error) {
    hidden_loss_at = os::boot_now();
  }
  log_event(event, prefix);
}

std::string_view Service::unready() const {
  if (draining) return "draining";
  for (const ThreadState& thread : threads) {
    const SnowflakeStats stats = thread.generator.stats();
    if (stats.ready) continue;
    if (stats.lifetime_used >= 1) return "exhausted";
    return stats.lease_left.count() > 0 ? "clock_drift" : "lease_expired";
  }
  return "";
}

bool Service::saw_hidden_loss() const {
  return hidden_loss_at.load() > os::boot_now() - std::chrono::hours(1);
}

bool Service::accepts(std::string_view offered) const {
  // Both tokens are padded to one size, so that the time taken does not reveal the length.
  const auto padded = [](std::string_view text) {
    std::array<char, limits::token + 2> bytes{};
    const std::size_t length = text.copy(bytes.data(), limits::token + 1);
    bytes.at(length) = 1;
    return bytes;
  };
  const auto ours = padded(config.token);
  return CRYPTO_memcmp(ours.data(), padded(offered).data(), ours.size()) == 0;
}

std::string status_json(const Service& service, const Result<std::string>& fleet) {
  const std::string generators = json_array_of(
      service.threads, [](const ThreadState& thread) { return to_json(thread.generator.stats()); });
  JsonWriter json;
  json.text("version", version()).text("host", os::host_name()).number("pid", getpid());
  json.flag("ready", service.unready().empty());
  json.text("layout", service.threads.front().generator.layout().name());
  json.number("connections", service.connections.load()).raw("generators", generators);
  return (fleet ? json.raw("fleet", *fleet) : json.text("fleet_error", fleet.error().message()))
      .str();
}

}  // namespace oncely::server
